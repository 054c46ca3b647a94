//! Why a test ended early.

use std::fmt;

/// A test's error: it failed, or it cannot run here.
#[derive(Clone, PartialEq, Eq)]
pub enum Stop {
    Failed(String),
    Skipped(String),
}

pub type Result<T = (), E = Stop> = std::result::Result<T, E>;

impl Stop {
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed(message.into())
    }

    /// Skips are counted by cause, so a cause should not name the test.
    pub fn skipped(cause: impl Into<String>) -> Self {
        Self::Skipped(cause.into())
    }
}

impl<E: std::error::Error> From<E> for Stop {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::Failed(format!("{}: {error}", std::panic::Location::caller()))
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed(message) => formatter.write_str(message),
            Self::Skipped(cause) => write!(formatter, "skipped: {cause}"),
        }
    }
}

/// `main` and `unwrap` show this form, and a compiler's output is unreadable when escaped.
impl fmt::Debug for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
