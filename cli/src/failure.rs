//! Why the command stops, with the exit status that `env` and the shells use for that cause.

use std::io;
use std::path::Path;

pub struct Failure {
    pub message: String,
    pub status: u8,
}

impl Failure {
    pub const OWN: u8 = 125;
    pub const CANNOT_RUN: u8 = 126;
    pub const NOT_FOUND: u8 = 127;

    pub fn new(status: u8, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { message, status }
    }

    /// A failure of omphip itself, not of the program that it was given.
    pub fn own(message: impl ToString) -> Self {
        Self::new(Self::OWN, message.to_string())
    }

    pub fn cannot_start(program: &Path, error: &io::Error) -> Self {
        let (status, cause) = match error.kind() {
            io::ErrorKind::NotFound => (Self::NOT_FOUND, "its interpreter is missing".into()),
            io::ErrorKind::PermissionDenied => (Self::CANNOT_RUN, "it is not executable".into()),
            _ => (Self::CANNOT_RUN, error.to_string()),
        };
        Self::new(status, format!("cannot run {}: {cause}", program.display()))
    }

    pub fn output(error: io::Error) -> Self {
        Self::own(format!("cannot write to standard output: {error}"))
    }
}
