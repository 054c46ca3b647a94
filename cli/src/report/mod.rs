//! `omphip report`: merges the reports of a job.

pub mod finding;
pub mod format;
mod merge;
mod summary;
pub mod symbols;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::arguments::ReportOptions;
use crate::failure::Failure;
use crate::text;

pub fn run(options: &ReportOptions) -> Result<ExitCode, Failure> {
    let mut job = merge::Job::default();
    let mut unread = 0;
    let mut skip = |path: &Path, cause: String| {
        text::warn(&format!("{}: {cause}", path.display()));
        unread += 1;
    };
    for argument in &options.files {
        match files_meant_by(argument) {
            Err(cause) => skip(argument, cause),
            Ok(files) => {
                for file in files {
                    match format::read(&file) {
                        Ok(report) => job.add(report),
                        Err(cause) => skip(&file, cause),
                    }
                }
            }
        }
    }
    if job.processes.count == 0 {
        return Ok(ExitCode::FAILURE);
    }
    text::print_lines(&summary::lines(&job))?;
    if unread > 0 {
        let unread = text::counted(unread, "file is", "files are");
        text::warn(&format!("{unread} missing from these figures"));
    }
    Ok(match options.error_exitcode {
        Some(code) if !job.findings.is_empty() => code.into(),
        _ => u8::from(unread > 0).into(),
    })
}

/// The file itself, a folder's JSON files, or those that `run --report NAME` wrote.
fn files_meant_by(argument: &Path) -> Result<Vec<PathBuf>, String> {
    if argument.is_dir() {
        return json_files(argument, |_| true, "the folder holds no .json file");
    }
    if argument.exists() {
        return Ok(vec![argument.to_owned()]);
    }
    let name = argument.file_name().unwrap_or_default().as_bytes();
    let stem = name.strip_suffix(b".json").unwrap_or(name);
    let is_of_this_run = |name: &[u8]| {
        let rest = name.strip_prefix(stem).unwrap_or_default();
        rest.starts_with(b".rank") || rest.starts_with(b".pid")
    };
    let folder = argument.parent().filter(|path| *path != Path::new(""));
    let none = "no such file, and no report of that name with a rank or pid added";
    json_files(folder.unwrap_or(Path::new(".")), is_of_this_run, none)
}

fn json_files(
    folder: &Path,
    is_wanted: impl Fn(&[u8]) -> bool,
    if_none: &str,
) -> Result<Vec<PathBuf>, String> {
    let entries = fs::read_dir(folder).map_err(|error| format!("cannot be read: {error}"))?;
    let mut files: Vec<_> = entries
        .flatten()
        .filter(|entry| {
            let name = entry.file_name();
            name.as_bytes().ends_with(b".json") && is_wanted(name.as_bytes())
        })
        .map(|entry| entry.path())
        .collect();
    files.sort();
    match files.is_empty() {
        true => Err(if_none.into()),
        false => Ok(files),
    }
}
