//! `omphip run`: sets up the environment, then becomes the program or, for the checker, its parent.

mod findings;
mod signals;

use std::env;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path};
use std::process::{Command, ExitCode};

use crate::arguments::RunOptions;
use crate::failure::Failure;
use crate::preload::Shim;
use crate::{program, text};

pub fn run(options: &RunOptions) -> Result<ExitCode, Failure> {
    let name = &options.command[0];
    let path = program::find(name)?;
    if let Some(obstacle) = program::preload_obstacle(&path) {
        let message = format!("{} {obstacle}", path.display());
        return Err(Failure::new(Failure::CANNOT_RUN, message));
    }

    let mut command = Command::new(&path);
    command.arg0(name).args(&options.command[1..]);
    Shim::find()?.load_into(&mut command);
    pass_settings(options, &mut command)?;
    signals::restore_inherited(&mut command);

    let error_exitcode = options.error_exitcode.or_else(|| {
        let code = setting("OMPHIP_ERROR_EXITCODE").parse().ok();
        code.filter(|&code| code != 0)
    });
    let asked_by_variable = matches!(&*setting("OMPHIP_CHECK"), "1" | "on" | "yes" | "true");
    if options.check || asked_by_variable || error_exitcode.is_some() {
        let adopt = (options.adopt.clone()).unwrap_or_else(|| setting("OMPHIP_ADOPT"));
        if adopt.eq_ignore_ascii_case("off") {
            text::warn("with adoption off the checker sees no memory, and so finds nothing");
        }
        supervise(command, &path, error_exitcode)
    } else {
        Err(cannot_start(&path, &command.exec()))
    }
}

fn setting(variable: &str) -> String {
    env::var(variable).unwrap_or_default().trim().to_lowercase()
}

fn pass_settings(options: &RunOptions, command: &mut Command) -> Result<(), Failure> {
    let error_exitcode = options.error_exitcode.map(|code| code.to_string());
    for (variable, value) in [
        ("OMPHIP_ADOPT", &options.adopt),
        ("OMPHIP_ASYNC", &options.async_mode),
        ("OMPHIP_PARK_LIMIT", &options.park_limit),
        ("OMPHIP_LOG", &options.log),
        ("OMPHIP_ERROR_EXITCODE", &error_exitcode),
    ] {
        if let Some(value) = value {
            command.env(variable, value);
        }
    }
    if let Some(report) = &options.report {
        // A job script may change its folder before it starts the program.
        let report = path::absolute(report)
            .map_err(|error| Failure::own(format!("--report {}: {error}", report.display())))?;
        let names_folder = report.as_os_str().as_encoded_bytes().ends_with(b"/");
        let folder = report.parent().filter(|_| !names_folder).unwrap_or(&report);
        // Said now, not after a week of computing.
        if let Err(error) = std::fs::create_dir_all(folder) {
            let folder = folder.display();
            text::warn(&format!("cannot make {folder} for the report: {error}"));
        }
        command.env("OMPHIP_REPORT", report);
    }
    Ok(())
}

/// Runs the program as a child, prints its findings as they come, and ends as it ended.
fn supervise(
    mut command: Command,
    path: &Path,
    error_exitcode: Option<u8>,
) -> Result<ExitCode, Failure> {
    let own = |error| Failure::own(format!("cannot set up --check: {error}"));
    let socket = findings::Socket::open().map_err(own)?;
    command
        .env("OMPHIP_CHECK", "1")
        .env("OMPHIP_CHECK_SOCKET", &socket.name);
    let forwarder = signals::Forwarder::prepare(&mut command);
    let mut child = command
        .spawn()
        .map_err(|error| cannot_start(path, &error))?;
    let printer = socket.print_findings();
    let status = forwarder.wait_for(&mut child).map_err(own)?;

    let found = printer.summarise();
    match (status.code(), error_exitcode) {
        (_, Some(code)) if found && status.signal().is_none() => Ok(code.into()),
        (Some(code), _) => Ok((code as u8).into()),
        (None, _) => signals::die_of(status.signal().unwrap_or(libc::SIGKILL)),
    }
}

fn cannot_start(path: &Path, error: &io::Error) -> Failure {
    let (status, cause) = match error.kind() {
        io::ErrorKind::NotFound => (Failure::NOT_FOUND, "its interpreter is missing".into()),
        io::ErrorKind::PermissionDenied => (Failure::CANNOT_RUN, "it is not executable".into()),
        _ => (Failure::CANNOT_RUN, error.to_string()),
    };
    Failure::new(status, format!("cannot run {}: {cause}", path.display()))
}
