//! What a finished process left, and checks on it.

use std::fmt;
use std::time::Duration;

use crate::{Result, Stop};

/// The status with which a program asks to be skipped, as in Automake.
const SKIP_STATUS: i32 = 77;

/// Lines shown from each end of a long output.
const SHOWN_LINES: usize = 40;

#[derive(Clone, Debug)]
pub struct Output {
    pub command_line: String,
    /// The exit status, or 128 plus the number of the fatal signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub cpu: Duration,
}

impl Output {
    /// Exit status 0. A program's own request to be skipped becomes a skip.
    pub fn success(&self) -> Result<&Self> {
        self.status_is(0)
    }

    pub fn status_is(&self, expected: i32) -> Result<&Self> {
        if expected != SKIP_STATUS {
            self.not_skipped()?;
        }
        self.require(self.status == expected, || {
            format!("expected exit status {expected}")
        })
    }

    pub fn stdout_has(&self, text: &str) -> Result<&Self> {
        self.require(self.stdout.contains(text), || {
            format!("standard output lacks {text:?}")
        })
    }

    pub fn stderr_has(&self, text: &str) -> Result<&Self> {
        self.require(self.stderr.contains(text), || {
            format!("standard error lacks {text:?}")
        })
    }

    pub fn stderr_has_once(&self, text: &str) -> Result<&Self> {
        let count = self.stderr.matches(text).count();
        self.require(count == 1, || {
            format!("standard error has {text:?} {count} times, not once")
        })
    }

    pub fn stderr_lacks(&self, text: &str) -> Result<&Self> {
        self.require(!self.stderr.contains(text), || {
            format!("standard error has {text:?}")
        })
    }

    pub fn shim_is_silent(&self) -> Result<&Self> {
        self.require(!self.stderr.contains("omphip:"), || {
            "the shim printed something".into()
        })
    }

    /// What a run with a tool and `OMPHIP_LOG=debug` says at its end.
    pub fn shims_heap_bytes(&self) -> Result<f64> {
        let rest = self.stderr.split_once("its own heap holds ");
        let number = rest.and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        number.ok_or_else(|| self.failure("the shim did not give the size of its heap"))
    }

    /// A failure that shows the command line and the output after `problem`.
    pub fn failure(&self, problem: impl fmt::Display) -> Stop {
        Stop::failed(format!("{problem}\n{self}"))
    }

    pub(crate) fn not_skipped(&self) -> Result {
        let cause = self
            .stderr
            .lines()
            .find_map(|line| line.trim().strip_prefix("skip: "));
        match cause {
            Some(cause) if self.status == SKIP_STATUS => Err(Stop::skipped(cause)),
            _ => Ok(()),
        }
    }

    fn require(&self, holds: bool, problem: impl FnOnce() -> String) -> Result<&Self> {
        if holds {
            Ok(self)
        } else {
            Err(self.failure(problem()))
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "$ {}", self.command_line)?;
        for (stream, text) in [("out", &self.stdout), ("err", &self.stderr)] {
            let hidden = SHOWN_LINES..text.lines().count().saturating_sub(SHOWN_LINES);
            for (number, line) in text.lines().enumerate() {
                if !hidden.contains(&number) {
                    writeln!(formatter, "{stream}| {line}")?;
                } else if number == hidden.start {
                    writeln!(formatter, "{stream}| ... {} more lines ...", hidden.len())?;
                }
            }
        }
        write!(
            formatter,
            "exit status {}, {:.2} s of CPU",
            self.status,
            self.cpu.as_secs_f64()
        )
    }
}
