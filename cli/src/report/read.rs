//! Reads one report, in bounded time and memory whatever the file holds.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use omphip_common::report::{FORMAT, Report, VERSION};
use omphip_common::text::shortened;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Both limits are about twice what the library writes with every table full.
const LARGEST_FILE: u64 = 16 << 20;
/// A value takes up to thirty times as many bytes in memory as in the file, so values are counted.
const MOST_VALUES: usize = 400_000;
/// The parser's errors quote the offending value.
const LONGEST_CAUSE: usize = 300;

/// What every version starts with, whatever else changes.
#[derive(Deserialize)]
struct Header<'file> {
    #[serde(borrow)]
    format: Option<&'file RawValue>,
    #[serde(borrow)]
    version: Option<&'file RawValue>,
    #[serde(borrow)]
    omphip: Option<&'file RawValue>,
}

/// The report in a file, or why there is none.
pub fn read(path: &Path) -> Result<Report, String> {
    parse(&content_of(path)?).map_err(|cause| shortened(&cause, LONGEST_CAUSE))
}

fn content_of(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: io::Error| format!("cannot be read: {error}");
    let foreign = |cause: &str| Err(format!("not an omphip report: it is {cause}"));
    let too_large = || foreign(&format!("larger than {} MiB", LARGEST_FILE >> 20));
    let file = fs::metadata(path).map_err(unreadable)?;
    // The shell's pipes, as in `<(zcat job.json.gz)`, have a writer. Another may never get one.
    let is_from_shell = ["/dev/stdin", "/dev/fd", "/proc/self/fd"].map(|at| path.starts_with(at));
    match file.file_type() {
        kind if kind.is_file() && file.len() > LARGEST_FILE => return too_large(),
        kind if kind.is_file() => {}
        kind if kind.is_dir() => return foreign("a folder"),
        _ if is_from_shell.contains(&true) => {}
        kind if kind.is_fifo() => return foreign("a named pipe (FIFO), not a regular file"),
        _ => return foreign("a device or a socket, not a regular file"),
    }
    let mut content = Vec::with_capacity(file.len().min(LARGEST_FILE) as usize);
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut content))
        .map_err(unreadable)?;
    match content.len() as u64 > LARGEST_FILE {
        true => too_large(),
        false => Ok(content),
    }
}

/// The content without any byte order mark, if it starts as a report or a trace does.
pub fn json_object<'a>(content: &'a [u8], what: &str) -> Result<&'a [u8], String> {
    let content = content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(content);
    match content.trim_ascii_start() {
        [] => Err("truncated: the file is empty".into()),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err("saved as UTF-16, not UTF-8".into()),
        [0x1f, 0x8b, ..] => Err("compressed with gzip; unpack it first".into()),
        [b'{', ..] => Ok(content),
        _ => Err(format!("not an omphip {what}: it is not a JSON object")),
    }
}

fn parse(content: &[u8]) -> Result<Report, String> {
    let content = json_object(content, "report")?;
    check_sizes(content)?;
    let header: Header = serde_json::from_slice(content).map_err(|error| match error.is_eof() {
        true => format!("truncated: the JSON ends after {} bytes", content.len()),
        false => format!("damaged JSON: {error}"),
    })?;
    if value_of::<String>(header.format).as_deref() != Some(FORMAT) {
        return Err(format!(
            "not an omphip report: it lacks \"format\": \"{FORMAT}\""
        ));
    }
    match value_of(header.version) {
        Some(1..=VERSION) => {
            serde_json::from_slice(content).map_err(|error| format!("damaged report: {error}"))
        }
        None | Some(0) => Err("damaged report: \"version\" is not a number from 1".into()),
        Some(version) => Err(format!(
            "format version {version} is newer than this omphip reads ({VERSION}); \
             use the omphip that wrote it ({})",
            value_of(header.omphip).unwrap_or_else(|| String::from("unknown"))
        )),
    }
}

/// Bounds what the parser will allocate, without parsing. Every value follows one of `,[{`, and
/// JSON has no long stretch without one of them unless it has a long string.
fn check_sizes(content: &[u8]) -> Result<(), String> {
    const LONGEST_STRETCH: usize = 1 << 20;
    for (stretch, count) in content.split(|byte| b",[{".contains(byte)).zip(0..) {
        if count > MOST_VALUES {
            return Err(format!(
                "not an omphip report: it holds more than {MOST_VALUES} values"
            ));
        }
        if stretch.trim_ascii().len() > LONGEST_STRETCH {
            return Err("not an omphip report: it holds a value longer than 1 MiB".into());
        }
    }
    Ok(())
}

fn value_of<T: DeserializeOwned>(member: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(member?.get()).ok()
}
