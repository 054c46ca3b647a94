//! The run report, as the library writes it and the command reads it. The manual's page on the
//! report format describes every member.

mod finding;
mod json;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use finding::{Block, Fact, Finding, Frame, Kind, LabelledStack, labelled_line};
pub use json::to_json_line;

/// The value of [`Report::format`].
pub const FORMAT: &str = "omphip-report";
/// Goes up when a member is removed or changes its meaning. A new member needs only a default.
pub const VERSION: u64 = 1;

/// What one process did.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Report {
    pub format: String,
    pub version: u64,
    /// The version of the library that wrote the report.
    #[serde(default)]
    pub omphip: String,
    pub process: Process,
    /// False in a report that was written before the process's exit.
    pub complete: bool,
    pub checked: bool,
    pub seen: Amount,
    pub adopted: Amount,
    pub devices: Vec<Device>,
    pub calls: BTreeMap<String, Calls>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default, Hash, Deserialize, Serialize)]
pub struct Process {
    pub program: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u64>,
    /// The time of the first block or call, in microseconds since 1970.
    pub started: u64,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Amount {
    pub blocks: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn add_block(&mut self, bytes: u64) {
        self.add(Self { blocks: 1, bytes });
    }

    pub fn add(&mut self, other: Self) {
        self.blocks = self.blocks.saturating_add(other.blocks);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Device {
    /// The GPU's place in ROCr's list.
    pub device: u32,
    pub peak_bytes: u64,
}

/// How often one function was called.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Calls {
    pub total: u64,
    pub on_openmp: u64,
}
