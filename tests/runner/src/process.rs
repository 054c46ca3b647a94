//! Runs one child process to its end, or to its time-out.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{mem, thread};

use crate::{Output, Result, Stop, backtraces};

static SHOW_OUTPUT: AtomicBool = AtomicBool::new(false);

/// From now on, prints each command line and its output.
pub fn show_output() {
    SHOW_OUTPUT.store(true, Ordering::Relaxed);
}

/// Many runs are meant to crash, and a GPU process's core is huge.
pub fn forbid_core_dumps() {
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer is to a live `rlimit`.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
}

/// Any exit status is a result; only a time-out or a failure to start is an error.
pub fn run(mut command: Command, timeout: Duration) -> Result<Output> {
    let command_line = command_line(&command);
    // Files, not pipes: a grandchild that outlives the child cannot hold them open against us.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let child = command
        .process_group(0)
        .spawn()
        .map_err(|error| Stop::failed(format!("cannot start {command_line}: {error}")))?;
    let pid = child.id() as libc::pid_t;

    let (finished, watchdog_wakes) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        let expired = watchdog_wakes.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
        expired.then(|| {
            let stacks = backtraces::of(&backtraces::family(pid));
            for target in backtraces::family(pid).into_iter().chain([-pid]) {
                // SAFETY: no memory is involved. The targets are the child, its descendants and
                // the process group that was made for it.
                unsafe { libc::kill(target, libc::SIGKILL) };
            }
            stacks
        })
    });
    let (status, cpu) = wait(pid)?;
    drop(finished);

    let output = Output {
        command_line,
        // bwrap reports a signal as a shell does, so use that form everywhere.
        status: status
            .code()
            .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)),
        stdout: text_of(stdout)?,
        stderr: text_of(stderr)?,
        cpu,
    };
    if SHOW_OUTPUT.load(Ordering::Relaxed) {
        println!("\n{output}");
    }
    if let Some(stacks) = watchdog.join().expect("the watchdog does not panic") {
        return Err(output.failure(format!("timed out after {} s{stacks}", timeout.as_secs())));
    }
    Ok(output)
}

/// `Child::wait`, but with the CPU time of the child and its descendants.
fn wait(pid: libc::pid_t) -> io::Result<(ExitStatus, Duration)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    while unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok((
        ExitStatus::from_raw(status),
        duration(usage.ru_utime) + duration(usage.ru_stime),
    ))
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A line that can be pasted into a shell.
fn command_line(command: &Command) -> String {
    let assignments = command.get_envs().filter_map(|(name, value)| {
        Some(format!(
            "{}={}",
            name.display(),
            quoted(&value?.to_string_lossy())
        ))
    });
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words = words.map(|word| quoted(&word.to_string_lossy()));
    assignments.chain(words).collect::<Vec<_>>().join(" ")
}

fn quoted(word: &str) -> String {
    let plain = |letter: char| letter.is_alphanumeric() || "_-+=/.,:@%".contains(letter);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Result<Output> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run(command, timeout)
    }

    #[test]
    fn reports_both_streams_and_a_signal() -> Result {
        let output = shell(
            "echo out; echo err >&2; kill -TERM $$",
            Duration::from_secs(600),
        )?;
        assert_eq!((&*output.stdout, &*output.stderr), ("out\n", "err\n"));
        assert_eq!(output.status, 128 + libc::SIGTERM);
        Ok(())
    }

    #[test]
    fn a_hang_is_a_failure() {
        let stop = shell("sleep 600", Duration::from_millis(10)).unwrap_err();
        assert!(stop.to_string().contains("timed out"), "{stop}");
    }

    #[test]
    fn a_shell_reads_quoted_words_back() -> Result {
        let word = "it's $HOME";
        let output = shell(
            &format!("printf %s {}", quoted(word)),
            Duration::from_secs(600),
        )?;
        assert_eq!(output.stdout, word);
        Ok(())
    }
}
