//! How a run of a case ended.

use crate::{Output, Result, Stop};

/// `CASE_REFUSED` of `check.h`.
const REFUSED_STATUS: i32 = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passes,
    /// A HIP call that should succeed returned an error.
    Refused,
    /// Another check failed.
    Wrong,
    Crashes,
}

impl Ending {
    /// An error when the program asked to be skipped, or never started.
    pub fn of(output: &Output) -> Result<Self> {
        output.not_skipped()?;
        match output.status {
            0 => Ok(Self::Passes),
            REFUSED_STATUS => Ok(Self::Refused),
            125..=127 => Err(output.failure("the program did not start")),
            128.. => Ok(Self::Crashes),
            // A program with its own `main` chooses its own status.
            _ => Ok(Self::Wrong),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Passes => "passes",
            Self::Refused => "refused",
            Self::Wrong => "wrong",
            Self::Crashes => "crashes",
        }
    }

    /// Whether it is one of the outcomes in `expected`, such as `refused|crashes` or `fails`.
    pub(crate) fn is(self, expected: &str) -> Result<bool> {
        expected
            .split('|')
            .try_fold(false, |found, word| match word {
                "fails" => Ok(found || self != Self::Passes),
                "passes" | "refused" | "wrong" | "crashes" => Ok(found || word == self.name()),
                _ => Err(Stop::failed(format!(
                    "without-shim: {word:?} is no outcome"
                ))),
            })
    }
}
