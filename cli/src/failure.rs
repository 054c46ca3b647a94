//! Why the command stops, with the exit status that `env` and the shells use for that cause.

use std::io;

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
    pub fn own(message: impl Into<String>) -> Self {
        Self::new(Self::OWN, message)
    }

    pub fn output(error: io::Error) -> Self {
        Self::own(format!("cannot write to standard output: {error}"))
    }
}
