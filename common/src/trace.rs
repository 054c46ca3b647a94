//! The trace of one process, as the library writes it and the command reads it: one line of JSON
//! for the [`Header`], and one for each [`Record`]. Times are nanoseconds from the header's epoch.

use serde::{Deserialize, Serialize};

use crate::report::{Frame, Process};

pub const FORMAT: &str = "omphip-trace";
pub const VERSION: u64 = 1;
pub const SUFFIX: &str = "trace";

#[derive(Deserialize, Serialize)]
pub struct Header {
    pub format: String,
    pub version: u64,
    pub process: Process,
    /// In microseconds since 1970.
    pub epoch: u64,
    /// The size at which the file stops growing.
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Track {
    /// By the kernel's number.
    Thread(i32),
    /// By its handle.
    Stream(u64),
    /// The lowest number that no other pending request has.
    Request(u32),
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    /// A number for a call and its place in the program. It comes before the first span there.
    Site {
        id: u32,
        call: String,
        called_at: Option<Frame>,
        pragma: Option<String>,
    },
    /// A site, a track, a start, a length, the bytes, and how long omphip's own wait took.
    Span(u32, Track, u64, u64, u64, u64),
    /// A finding's kind, and the thread and the time of each of its halves.
    Race(String, (i32, u64), (i32, u64)),
    /// The limit has been reached. Nothing follows but the end.
    Full,
    /// The process has exited, and has dropped this many spans.
    End(u64),
}
