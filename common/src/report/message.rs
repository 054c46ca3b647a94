//! What a process tells `omphip run` while it runs.
//!
//! The process connects to the socket that `OMPHIP_CHECK_SOCKET` names, sends one [`Message`] as a
//! line of JSON, and waits for the one byte of a [`Reply`]. So a finding is on the terminal before
//! the faulty call is made, which may be the program's last.

use serde::{Deserialize, Serialize};

use super::{Finding, Process};

#[derive(Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Message {
    Finding(Box<Finding>),
    Coverage(Coverage),
}

/// How much of a process omphip has seen. A process sends this when it first uses a GPU runtime,
/// when it finds that omphip cannot work, and at its exit.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Coverage {
    pub process: Process,
    /// Whether the process has reached its exit, so that the counts are final.
    pub complete: bool,
    /// Why omphip cannot work in the process, and the cure.
    pub inactive_because: Option<String>,
    pub blocks: u64,
    pub calls: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Reply {
    Taken = b'\n',
    /// The suppression file covers the finding.
    Suppressed = b's',
}
