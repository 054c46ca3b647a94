//! `omphip doctor`: what is installed, and what happens without and with omphip.

mod child;
mod children;
mod diagnosis;
mod linkage;
mod process;
mod settings;
mod show;
mod survey;
mod trials;
mod untried;
mod verdict;

use std::ffi::OsString;
use std::fs;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};

use crate::failure::Failure;
use crate::preload::Shim;
use crate::{program, text};
pub use child::run_in_child;
use children::Children;
use diagnosis::{Diagnosis, Verdict};

#[derive(Args)]
pub struct Options {
    /// Print JSON, to attach to a bug report
    #[arg(long)]
    json: bool,
    /// The GPU to try the calls on, by its number in the first column of the list of GPUs
    /// [default: the first that HIP sees]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// How long each child process may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60,
          value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Also tell which runtimes this program uses, and try its ROCm; it is not run
    #[arg(value_hint = ValueHint::ExecutablePath)]
    program: Option<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode, Failure> {
    let shim = Shim::find()?;
    let timeout = Duration::from_secs(options.timeout.into());
    let path = options.program.as_deref().map(program::find).transpose()?;
    let program = path.map(|path| linkage::examine(&path, timeout));
    let children = Children {
        executable: program::own_executable()?,
        hip: (program.as_ref()).and_then(|program| Some(program.hip_library.clone()?.into())),
        timeout,
    };
    let content_of = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
    let mut diagnosis = Diagnosis {
        format: "omphip-doctor",
        version: 1,
        omphip: env!("CARGO_PKG_VERSION"),
        library: shim.path.to_string_lossy().into_owned(),
        kernel: content_of("/proc/sys/kernel/osrelease"),
        amdgpu_driver: content_of("/sys/module/amdgpu/version"),
        program,
        settings: settings::read(),
        ..Diagnosis::default()
    };
    (diagnosis.verdict, diagnosis.explanation) = match survey::survey(&mut diagnosis, &children) {
        Err(conclusion) => conclusion,
        Ok(()) => {
            trials::try_calls(&mut diagnosis, &children, &shim, options.device)?;
            diagnosis.not_tried.extend(untried::list(&diagnosis));
            verdict::conclude(&diagnosis)
        }
    };

    if options.json {
        let json = serde_json::to_string_pretty(&diagnosis).map_err(Failure::own)?;
        text::print(&(json + "\n"))?;
    } else {
        text::print_lines(&show::lines(&diagnosis))?;
    }
    let works = matches!(
        diagnosis.verdict,
        Verdict::Needed | Verdict::NotNeeded | Verdict::Unknown
    );
    let is_unknown = matches!(diagnosis.verdict, Verdict::Unknown);
    let shut_out = (diagnosis.program).is_some_and(|program| {
        program.takes_hold == Some(false) || program.has_unknown_runtime && is_unknown
    });
    Ok(u8::from(!works || shut_out).into())
}
