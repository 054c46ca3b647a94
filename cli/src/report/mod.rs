//! `omphip report`: merges the reports of a job.

mod merge;
mod read;
mod sites;
mod summary;
mod unaided;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use omphip_common::report::Report;
use omphip_common::settings::SUPPRESSIONS;

use crate::failure::Failure;
use crate::findings::Resolver;
use crate::text;

#[derive(Args)]
pub struct Options {
    /// Exit with N if the reports hold a finding, or omphip was not active in a process
    #[arg(long, value_name = "N")]
    error_exitcode: Option<u8>,
    /// Leave out the findings that FILE lists, as lines of KIND:NAME [OMPHIP_SUPPRESSIONS]
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    /// Reports, folders of reports, or the name that was given to `run --report`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode, Failure> {
    let suppressions = options.suppressions.clone().or_else(|| SUPPRESSIONS.read());
    let mut resolver = Resolver::new(suppressions.as_deref())?;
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
                    log::debug!("reading {}", file.display());
                    match read::read(&file) {
                        Ok(report) => job.add(without_suppressed(report, &mut resolver)),
                        Err(cause) => skip(&file, cause),
                    }
                }
            }
        }
    }
    if job.processes.count == 0 {
        return Ok(ExitCode::FAILURE);
    }
    text::print_lines(&summary::lines(&job, &mut resolver))?;
    if unread > 0 {
        let unread = text::counted(unread, "file is", "files are");
        text::warn(&format!("{unread} missing from these figures"));
    }
    let has_failed = !job.findings.is_empty() || !job.inactive.is_empty();
    Ok(match options.error_exitcode {
        Some(code @ 1..) if has_failed => code.into(),
        _ => u8::from(unread > 0).into(),
    })
}

fn without_suppressed(mut report: Report, resolver: &mut Resolver) -> Report {
    let before = report.findings.len();
    (report.findings).retain(|finding| !resolver.is_suppressed(finding));
    let suppressed = (before - report.findings.len()) as u64;
    report.suppressed = report.suppressed.saturating_add(suppressed);
    report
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
