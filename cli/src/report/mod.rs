//! `omphip report`: merges the reports of a job.

mod json;
mod merge;
mod read;
mod sites;
mod summary;
mod timeline;
mod times;
mod unaided;

use std::fs;
use std::io::{self, BufWriter};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use omphip_common::report::{Report, to_json_line};
use omphip_common::settings::{STRICT, SUPPRESSIONS};
use omphip_common::trace;

use crate::failure::Failure;
use crate::findings::Resolver;
use crate::text;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// SARIF 2.1.0, for a code host
    Sarif,
    /// A suppression file that silences these findings
    Suppressions,
    /// The traces of `run --trace`, merged for Perfetto
    Trace,
}

#[derive(Args)]
pub struct Options {
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The folder from which SARIF names source files [default: the top of the git checkout, or
    /// else the current folder]
    #[arg(long, value_name = "FOLDER")]
    source_root: Option<PathBuf>,
    /// Exit with N if the reports hold a finding, or a rank has crashed, is missing or escaped omphip
    #[arg(long, value_name = "N")]
    error_exitcode: Option<u8>,
    /// Let a possible race count as such a finding [OMPHIP_STRICT=1]
    #[arg(long)]
    strict: bool,
    /// Leave out the findings that FILE lists, as lines of KIND:NAME [OMPHIP_SUPPRESSIONS]
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    /// Reports or traces, folders of them, or the name that was given to `run --report`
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
    let suffix = if options.format == Format::Trace {
        trace::SUFFIX
    } else {
        "json"
    };
    let mut files = Vec::new();
    for argument in &options.files {
        files.extend(
            files_meant_by(argument, suffix)
                .map_err(|cause| skip(argument, cause))
                .unwrap_or_default(),
        );
    }
    if options.format == Format::Trace {
        let written = timeline::write(
            &files,
            &mut resolver,
            skip,
            BufWriter::new(io::stdout().lock()),
        );
        text::unless_unread(written)?;
        return Ok(u8::from(unread > 0).into());
    }
    for file in text::with_progress(&files) {
        log::debug!("reading {}", file.display());
        match read::read(file) {
            Ok(report) => job.add(without_suppressed(report, &mut resolver), &mut resolver),
            Err(cause) => skip(file, cause),
        }
    }
    if job.processes.count == 0 {
        return Ok(ExitCode::FAILURE);
    }
    let print_json = |value| {
        text::print(&String::from_utf8_lossy(
            &to_json_line(&value).map_err(Failure::own)?,
        ))
    };
    match options.format {
        Format::Json => print_json(json::job(&job, &mut resolver))?,
        Format::Sarif => print_json(json::sarif(&job, &source_root(options)?, &mut resolver))?,
        Format::Suppressions => text::print_lines(&json::suppressions(&job, &mut resolver))?,
        Format::Text | Format::Trace => text::print_lines(&summary::lines(&job, &mut resolver))?,
    }
    if unread > 0 {
        let unread = text::counted(unread, "file is", "files are");
        text::warn(&format!("{unread} missing from these figures"));
    }
    let is_strict = options.strict || STRICT.read().is_ok_and(|it| it == Some(true));
    let has_failed = job
        .findings
        .values()
        .any(|it| it.example.fails_the_run(is_strict))
        || !summary::troubles(&job).is_empty();
    Ok(match options.error_exitcode {
        Some(code @ 1..) if has_failed => code.into(),
        _ => u8::from(unread > 0).into(),
    })
}

fn source_root(options: &Options) -> Result<PathBuf, Failure> {
    let given = options.source_root.as_deref().unwrap_or(Path::new("."));
    let folder = (given.canonicalize()).map_err(|error| {
        Failure::own(format!(
            "cannot use {} as the source root: {error}",
            given.display()
        ))
    })?;
    let checkout = folder
        .ancestors()
        .find(|it| options.source_root.is_none() && it.join(".git").exists());
    Ok(checkout.unwrap_or(&folder).to_owned())
}

fn without_suppressed(mut report: Report, resolver: &mut Resolver) -> Report {
    let before = report.findings.len();
    (report.findings).retain(|finding| !resolver.is_suppressed(finding));
    let suppressed = (before - report.findings.len()) as u64;
    report.suppressed = report.suppressed.saturating_add(suppressed);
    report
}

/// The file itself, a folder's files with this suffix, or those that `run --report NAME` wrote.
fn files_meant_by(argument: &Path, suffix: &str) -> Result<Vec<PathBuf>, String> {
    if argument.is_dir() {
        return files_in(
            argument,
            suffix,
            |_| true,
            &format!("the folder holds no .{suffix} file"),
        );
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
    files_in(
        folder.unwrap_or(Path::new(".")),
        suffix,
        is_of_this_run,
        none,
    )
}

fn files_in(
    folder: &Path,
    suffix: &str,
    is_wanted: impl Fn(&[u8]) -> bool,
    if_none: &str,
) -> Result<Vec<PathBuf>, String> {
    let entries = fs::read_dir(folder).map_err(|error| format!("cannot be read: {error}"))?;
    let mut files: Vec<_> = entries
        .flatten()
        .filter(|entry| {
            let name = entry.file_name();
            Path::new(&name)
                .extension()
                .is_some_and(|its| its == suffix)
                && is_wanted(name.as_bytes())
        })
        .map(|entry| entry.path())
        .collect();
    files.sort();
    match files.is_empty() {
        true => Err(if_none.into()),
        false => Ok(files),
    }
}
