//! `omphip run`: sets up the environment, and then becomes the program. Under `--check` and
//! `--require` it stays as the program's parent instead.

mod descendants;
mod listener;
mod options;
mod supervisor;
mod tally;

use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use omphip_common::settings::{self, Adopt, PathSetting, Setting};

use crate::failure::Failure;
use crate::os::signals;
use crate::preload::Shim;
use crate::{program, text};
pub use options::Options;
use supervisor::Supervisor;

pub fn run(options: &Options) -> Result<ExitCode, Failure> {
    let name = &options.command[0];
    let path = program::find(name)?;
    if let Some(obstacle) = program::preload_obstacle(&path) {
        let message = format!("{} {obstacle}", path.display());
        return Err(Failure::new(Failure::CANNOT_RUN, message));
    }

    let shim = Shim::find()?;
    let mut command = Command::new(&path);
    command.arg0(name).args(&options.command[1..]);
    shim.load_into(&mut command);
    signals::restore_inherited(&mut command);
    pass_values(options, &mut command);
    let report = pass_path(&settings::REPORT, &options.report, &mut command)?;
    let suppressions = pass_path(&settings::SUPPRESSIONS, &options.suppressions, &mut command)?;
    if let Some(report) = report.as_deref().filter(|_| options.report.is_some()) {
        make_folder_of(report);
    }

    if let Some(folder) = pass_path(&settings::TRACE, &options.trace, &mut command)? {
        make_folder_of(&folder.join(""));
    }

    let error_exitcode = (options.error_exitcode)
        .or_else(|| inherited(&settings::ERROR_EXITCODE))
        .filter(|&code| code != 0);
    let is_on = |option: bool, setting| option || inherited(setting) == Some(true);
    let check = is_on(options.check, &settings::CHECK) || error_exitcode.is_some();
    let require = is_on(options.require, &settings::REQUIRE);
    if check {
        command.env(settings::CHECK.name, "1");
        let adopt = (options.adopt.as_deref()).and_then(|text| settings::ADOPT.parse(text));
        if adopt.or_else(|| inherited(&settings::ADOPT)) == Some(Adopt::Off) {
            text::warn("with adoption off the checker sees no memory, and so finds nothing");
        }
    }
    for (variable, value) in command.get_envs() {
        let value = value.unwrap_or_default();
        log::debug!("setting {}={}", variable.display(), value.display());
    }
    if !check && !require {
        return Err(Failure::cannot_start(&path, &command.exec()));
    }
    let supervisor = Supervisor {
        check,
        require,
        strict: is_on(options.strict, &settings::STRICT),
        quiet: is_on(options.quiet, &settings::QUIET),
        error_exitcode,
        report,
        suppressions: suppressions.filter(|_| check),
        library: shim.path,
    };
    supervisor.run(command)
}

/// A value that is not understood counts as unset here. The library tells the user of it.
fn inherited<T>(setting: &Setting<T>) -> Option<T> {
    setting.read().ok().flatten()
}

fn pass_values(options: &Options, command: &mut Command) {
    let switch = |is_on: bool| is_on.then(|| "1".to_owned());
    let park_limit = options.park_limit.map(|bytes| bytes.to_string());
    let error_exitcode = options.error_exitcode.map(|code| code.to_string());
    for (variable, value) in [
        (settings::ADOPT.name, &options.adopt),
        (settings::ASYNC.name, &options.async_mode),
        (settings::ZERO_COPY.name, &options.zero_copy),
        (settings::PARK_LIMIT.name, &park_limit),
        (
            settings::TRACE_LIMIT.name,
            &options.trace_limit.map(|bytes| bytes.to_string()),
        ),
        (settings::LOG.name, &options.log),
        (settings::ERROR_EXITCODE.name, &error_exitcode),
        (settings::REQUIRE.name, &switch(options.require)),
        (settings::STRICT.name, &switch(options.strict)),
        (settings::QUIET.name, &switch(options.quiet)),
    ] {
        if let Some(value) = value {
            command.env(variable, value);
        }
    }
}

/// Passes on the option's path, or else the variable's, and returns it. The path is made absolute,
/// because a job script may change its folder before it starts the program.
fn pass_path(
    setting: &PathSetting,
    option: &Option<PathBuf>,
    command: &mut Command,
) -> Result<Option<PathBuf>, Failure> {
    let absolute = |given: &PathBuf| {
        path::absolute(given)
            .map_err(|error| Failure::own(format!("cannot locate {}: {error}", given.display())))
    };
    let path = option.as_ref().map(absolute).transpose()?;
    let path = path.or_else(|| setting.read());
    command.envs(path.iter().map(|path| (setting.name, path)));
    Ok(path)
}

/// Warns of a bad folder now, not after a week of computing.
fn make_folder_of(report: &Path) {
    let names_folder = report.as_os_str().as_encoded_bytes().ends_with(b"/");
    let folder = report.parent().filter(|_| !names_folder).unwrap_or(report);
    if let Err(error) = std::fs::create_dir_all(folder) {
        let folder = folder.display();
        text::warn(&format!("cannot make {folder} for the report: {error}"));
    }
}
