//! Reads one report. `docs/reference/report-format.md` defines the format.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

const FORMAT: &str = "omphip-report";
const NEWEST_VERSION: u64 = 1;
/// Far more than the library writes; it keeps a stray data file from filling memory.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Deserialize)]
pub struct Report {
    pub process: Process,
    pub complete: bool,
    pub checked: bool,
    pub seen: Amount,
    pub adopted: Amount,
    pub devices: Vec<Device>,
    pub calls: BTreeMap<String, Calls>,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize, Hash)]
pub struct Process {
    pub program: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u64>,
    pub started: u64,
}

#[derive(Deserialize, Default)]
pub struct Amount {
    pub blocks: u64,
    pub bytes: u64,
}

#[derive(Deserialize)]
pub struct Device {
    pub device: u32,
    pub peak_bytes: u64,
}

#[derive(Deserialize, Default)]
pub struct Calls {
    pub total: u64,
    pub on_openmp: u64,
}

#[derive(Deserialize)]
pub struct Finding {
    pub kind: String,
    pub count: u64,
    pub call: String,
    pub message: String,
    pub cure: String,
    pub block: Option<Block>,
    pub called_at: Vec<Frame>,
    pub allocated_at: Vec<Frame>,
    pub freed_at: Vec<Frame>,
}

#[derive(Deserialize)]
pub struct Block {
    pub address: String,
    pub bytes: u64,
    pub origin: String,
    pub device: Option<i32>,
}

#[derive(Deserialize)]
pub struct Frame {
    pub module: String,
    pub build_id: Option<String>,
    pub offset: u64,
}

/// What every version starts with, whatever else changes.
#[derive(Deserialize)]
struct Header {
    format: Option<Value>,
    version: Option<Value>,
    omphip: Option<Value>,
}

/// The report in a file, or why there is none.
pub fn read(path: &Path) -> Result<Report, String> {
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut content))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if content.len() as u64 > LARGEST_FILE {
        return Err("not an omphip report: it is larger than 64 MiB".into());
    }
    parse(&content)
}

fn parse(content: &[u8]) -> Result<Report, String> {
    let content = content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(content);
    match content.trim_ascii_start() {
        [] => return Err("truncated: the file is empty".into()),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err("saved as UTF-16, not UTF-8".into()),
        [0x1f, 0x8b, ..] => return Err("compressed with gzip; unpack it first".into()),
        [b'{', ..] => {}
        _ => return Err("not an omphip report: it is not a JSON object".into()),
    }
    let header: Header = serde_json::from_slice(content).map_err(|error| match error.is_eof() {
        true => format!("truncated: the JSON ends after {} bytes", content.len()),
        false => format!("damaged JSON: {error}"),
    })?;
    if header.format.as_ref().and_then(Value::as_str) != Some(FORMAT) {
        return Err(format!(
            "not an omphip report: it lacks \"format\": \"{FORMAT}\""
        ));
    }
    match header.version.as_ref().and_then(Value::as_u64) {
        Some(1..=NEWEST_VERSION) => {
            serde_json::from_slice(content).map_err(|error| format!("damaged report: {error}"))
        }
        None | Some(0) => Err("damaged report: \"version\" is not a number from 1".into()),
        Some(version) => {
            let writer = header.omphip.as_ref().and_then(Value::as_str);
            Err(format!(
                "format version {version} is newer than this omphip reads ({NEWEST_VERSION}); \
                 use the omphip that wrote it ({})",
                writer.unwrap_or("unknown")
            ))
        }
    }
}
