//! Starts the child processes of `doctor`, and reads their answers.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use omphip_common::settings;
use serde::de::DeserializeOwned;

use super::child::{ANSWER, Step, Task};
use super::diagnosis::Outcome;
use super::process::{Output, output_within};
use crate::os::signals;
use crate::preload::{self, Shim};

pub struct Children {
    pub executable: PathBuf,
    /// The HIP library to load, if not the one that the loader finds.
    pub hip: Option<PathBuf>,
    pub timeout: Duration,
}

impl Children {
    /// Takes a step without omphip.
    pub fn ask<T: DeserializeOwned>(&self, step: Step) -> Result<T, String> {
        answer_in(&self.run(step, None)?)
    }

    pub fn try_probe(&self, step: Step, shim: Option<&Shim>) -> Outcome {
        let output = self.run(step, shim);
        let errors = output.iter().flat_map(|output| output.errors.lines());
        let messages = errors.filter(|line| !line.trim().is_empty());
        let messages = messages.take(10).map(str::to_owned).collect();
        let result = match output.and_then(|output| answer_in(&output)) {
            Ok(()) => Outcome::PASSED.into(),
            Err(cause) => cause,
        };
        Outcome { result, messages }
    }

    fn run(&self, step: Step, shim: Option<&Shim>) -> Result<Output, String> {
        let hip = self.hip.clone();
        let task = serde_json::to_string(&Task { hip, step }).map_err(|e| e.to_string())?;
        let side = if shim.is_some() { "with" } else { "without" };
        log::debug!("starting a child {side} omphip for {task}");
        let mut command = Command::new(&self.executable);
        command.args(["doctor-child", &task]);
        match shim {
            Some(shim) => shim.load_into(&mut command),
            None => preload::keep_out_of(&mut command),
        }
        // The probes are no job to check or report on, and one of them overruns on purpose.
        for variable in [
            settings::CHECK.name,
            settings::CHECK_SOCKET,
            settings::ERROR_EXITCODE.name,
            settings::REPORT.name,
            settings::REQUIRE.name,
            settings::LOG.name,
        ] {
            command.env_remove(variable);
        }
        // One probe asks whether a copy can overlap with the host, which the default mode forgoes.
        command.env(settings::ASYNC.name, "async");
        // UCX is only asked about memory, and needs no network device for that.
        command.env("UCX_TLS", "self,rocm");
        output_within(&mut command, self.timeout)
    }
}

fn answer_in<T: DeserializeOwned>(output: &Output) -> Result<T, String> {
    let line = (output.text.lines()).find_map(|line| line.strip_prefix(ANSWER));
    match (line, output.status.signal()) {
        (Some(json), _) => serde_json::from_str(json).map_err(|error| error.to_string())?,
        (None, Some(signal)) => Err(format!("crash ({})", signals::description(signal))),
        (None, None) => Err(format!("no answer ({})", output.status)),
    }
}
