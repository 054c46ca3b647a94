//! Runs a process with a time-out, and collects what it prints.

use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

pub struct Output {
    pub status: ExitStatus,
    pub text: String,
    pub errors: String,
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
