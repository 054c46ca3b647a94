//! Starts the child processes of `doctor`, with a time-out, and reads their answers.

use std::ffi::CStr;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::child::{ANSWER, HIP_VARIABLE};
use crate::preload::{self, Shim};

pub struct Children {
    pub executable: PathBuf,
    /// The HIP library to load, if not the one that the loader finds.
    pub hip: Option<PathBuf>,
    pub timeout: Duration,
}

pub struct Answer<T> {
    pub result: Result<T, String>,
    /// The first lines of the child's standard error.
    pub messages: Vec<String>,
}

impl Children {
    pub fn ask<T: DeserializeOwned>(&self, task: &[&str], shim: Option<&Shim>) -> Answer<T> {
        let mut command = Command::new(&self.executable);
        command.arg("doctor-child").args(task);
        match shim {
            Some(shim) => shim.load_into(&mut command),
            None => preload::keep_out_of(&mut command),
        }
        // The probes are no job to report on, and one of them overruns on purpose.
        for variable in ["CHECK", "REPORT", "ERROR_EXITCODE", "LOG"] {
            command.env_remove(format!("OMPHIP_{variable}"));
        }
        match &self.hip {
            Some(path) => command.env(HIP_VARIABLE, path),
            None => command.env_remove(HIP_VARIABLE),
        };
        let (result, errors) = match output_within(&mut command, self.timeout) {
            Ok(output) => (output.answer(), output.errors),
            Err(cause) => (Err(cause), String::new()),
        };
        let lines = errors.lines().filter(|line| !line.trim().is_empty());
        let messages = lines.take(10).map(str::to_owned).collect();
        Answer { result, messages }
    }
}

pub struct Output {
    status: ExitStatus,
    pub text: String,
    errors: String,
}

impl Output {
    fn answer<T: DeserializeOwned>(&self) -> Result<T, String> {
        let line = self.text.lines().find_map(|line| line.strip_prefix(ANSWER));
        match (line, self.status.signal()) {
            (Some(json), _) => serde_json::from_str(json).map_err(|error| error.to_string())?,
            (None, Some(signal)) => {
                // SAFETY: the description is a C string, copied before another call can change it.
                let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
                Err(format!("crash ({})", name.to_string_lossy().to_lowercase()))
            }
            (None, None) => Err(format!("no answer ({})", self.status)),
        }
    }
}

pub fn output_within(command: &mut Command, timeout: Duration) -> Result<Output, String> {
    let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        (piped.stdin(Stdio::null()).spawn()).map_err(|error| format!("cannot start: {error}"))?;
    let deadline = Instant::now() + timeout;
    let streams = [read_all(child.stdout.take()), read_all(child.stderr.take())];
    let [text, errors] = streams.map(|stream| {
        let left = deadline.saturating_duration_since(Instant::now());
        stream.recv_timeout(left).ok()
    });
    let (Some(text), Some(errors)) = (text, errors) else {
        let _ = child.kill();
        // Reaped aside: a process that is stuck in the GPU driver outlives even SIGKILL.
        thread::spawn(move || child.wait());
        return Err(format!("hang (killed after {} s)", timeout.as_secs()));
    };
    let status = child.wait().map_err(|error| error.to_string())?;
    Ok(Output {
        status,
        text,
        errors,
    })
}

fn read_all(stream: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // What was read before an error is all that there is to tell.
        let _ = stream.map(|mut stream| stream.read_to_end(&mut bytes));
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}
