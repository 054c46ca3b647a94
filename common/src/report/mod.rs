//! The run report, as the library writes it and the command reads it. The manual's page on the
//! report format describes every member.

pub mod file;
mod finding;
mod json;
mod message;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use finding::{Block, Fact, Finding, Frame, Kind, LabelledStack, labelled_line};
pub use json::to_json_line;
pub use message::{Coverage, Message, Reply};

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
    /// Whether the checker was on, and omphip was active.
    pub checked: bool,
    /// Whether omphip could do its work. The first release did not record it.
    #[serde(default)]
    pub active: Option<bool>,
    /// Why it could not, and the cure.
    #[serde(default)]
    pub inactive_because: Option<String>,
    /// The major and minor version of the HIP that was loaded, such as `6.4`.
    #[serde(default)]
    pub hip_version: Option<String>,
    pub seen: Amount,
    /// The part of `seen` that the OpenMP runtimes took for their own use.
    #[serde(default)]
    pub runtime_own: Option<Amount>,
    pub adopted: Amount,
    pub devices: Vec<Device>,
    pub calls: BTreeMap<String, Calls>,
    #[serde(default)]
    pub sites: Vec<CallSite>,
    #[serde(default)]
    pub times: Vec<Time>,
    /// The value of `OMPHIP_ASYNC` that was in force at the end.
    #[serde(default)]
    pub async_mode: Option<String>,
    pub findings: Vec<Finding>,
    /// How many findings the suppression file kept out of `findings`.
    #[serde(default)]
    pub suppressed: u64,
}

impl Report {
    /// An empty report of the present format.
    pub fn of(process: Process) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            omphip: env!("CARGO_PKG_VERSION").into(),
            process,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, Hash, Deserialize, Serialize)]
pub struct Process {
    pub program: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u64>,
    /// How many ranks its launcher has started.
    #[serde(default)]
    pub ranks: Option<u64>,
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
    /// The most that OpenMP held there at one time, with the runtime's own blocks.
    pub peak_bytes: u64,
    /// The same without the runtime's own blocks.
    #[serde(default)]
    pub program_peak_bytes: Option<u64>,
}

/// How often one function was called.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Calls {
    pub total: u64,
    pub on_openmp: u64,
}

/// How long the calls took that one place in the program made to one function.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Time {
    pub call: String,
    /// The function of a library such as hipBLAS that has made the call for the program.
    pub function: Option<String>,
    /// For an MPI call that has buffers, whether any was a GPU's.
    pub on_device: Option<bool>,
    pub called_at: Option<Frame>,
    /// The file and line of an LLVM construct.
    pub pragma: Option<String>,
    pub calls: u64,
    pub bytes: u64,
    pub nanoseconds: u64,
    /// The part of that time which omphip's own waits took.
    pub waited: u64,
}

/// What such calls are called in a table or on a timeline.
pub fn call_label(call: &str, function: Option<&str>, on_device: Option<bool>) -> String {
    match (function, on_device) {
        (Some(function), _) => format!("{function}: {call}"),
        (None, Some(true)) => format!("{call}, device memory"),
        (None, Some(false)) => format!("{call}, host memory"),
        (None, None) => call.into(),
    }
}

/// The calls of one HIP function that one line of the program made on OpenMP memory.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct CallSite {
    pub call: String,
    /// The memory behind each pointer. A copy has its destination first.
    pub memory: Vec<Memory>,
    /// Whether the CPU could reach all of the GPU's memory, where that is known.
    pub large_bar: Option<bool>,
    /// Whether the call said that OpenMP's memory was the device's, as `hipMemcpyDefault` does not.
    #[serde(default)]
    pub directed: Option<bool>,
    /// The program's innermost frame, where there is one.
    pub called_at: Option<Frame>,
    pub calls: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Memory {
    /// A block of OpenMP's on a GPU.
    Openmp,
    /// A block of OpenMP's on another GPU than the OpenMP block before it in the list.
    OpenmpPeer,
    /// GPU memory that is not OpenMP's, as from `hipMalloc`.
    Device,
    /// Host memory that a GPU can reach, whoever allocated it.
    Pinned,
    /// Ordinary host memory.
    Pageable,
    /// Ordinary host memory that the call said was the device's, as a zero-copy map is.
    Map,
    /// A kind that a later version of the library tells apart.
    #[serde(other)]
    Other,
}
