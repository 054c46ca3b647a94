//! Finds the library, and sets up the environment that loads it into a program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use omphip_common::runtimes;
use omphip_common::settings::LIBRARY;

use crate::failure::Failure;
use crate::program::{is_named, own_executable};

/// Where the library may be, seen from this executable: in the build tree, or installed.
const PLACES: [&str; 3] = [
    "libomphip.so",
    "../lib/libomphip.so.0",
    "../lib64/libomphip.so.0",
];

/// The library that the command preloads.
pub struct Shim {
    pub path: PathBuf,
}

impl Shim {
    pub fn find() -> Result<Self, Failure> {
        let path = match LIBRARY.read() {
            Some(path) => existing(&path).ok_or_else(|| {
                Failure::own(format!("{}={} is not a file", LIBRARY.name, path.display()))
            })?,
            None => beside_executable()?,
        };
        if let Some(cause) = why_the_loader_misreads(&path) {
            return Err(Failure::own(format!(
                "the loader cannot preload {}, because {cause}; move it",
                path.display()
            )));
        }
        log::debug!("the library is {}", path.display());
        Ok(Self { path })
    }

    /// Adds the library to what `command` preloads, with what any ROCr needs to offer it the
    /// tool table. Which ROCr the program will open cannot be known here.
    pub fn load_into(&self, command: &mut Command) {
        let mut entry = self.path.as_os_str();
        // LD_PRELOAD splits at spaces and has no quoting, but the search path does not split there.
        if let (true, Some(folder), Some(name)) = (
            entry.as_bytes().contains(&b' '),
            self.path.parent(),
            self.path.file_name(),
        ) {
            let earlier = env::var_os("LD_LIBRARY_PATH").filter(|list| !list.is_empty());
            let search: Vec<_> = earlier.into_iter().chain([folder.into()]).collect();
            command.env("LD_LIBRARY_PATH", search.join(OsStr::new(":")));
            entry = name;
        }

        // As late as possible, because a preloaded sanitizer insists on being first.
        let mut preloads = other_preloads();
        let first_wrapped = preloads.iter().position(is_wrapped);
        preloads.insert(first_wrapped.unwrap_or(preloads.len()), entry.to_owned());
        command.env("LD_PRELOAD", preloads.join(OsStr::new(":")));

        // If a wrapper replaces LD_PRELOAD, ROCr still loads the library, which then says so.
        let mut tools = other_tools();
        let own = runtimes::escaped_for_rocr(self.path.as_os_str().as_bytes());
        tools.push(OsString::from_vec(own));
        command.env("HSA_TOOLS_LIB", tools.join(OsStr::new(" ")));

        // Without this, ROCr withholds the table while a rocprofiler-sdk tool is active. An
        // inherited 0 is seldom the user's choice: the profiler sets it for its own children.
        command.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");
    }
}

/// Whether omphip wraps functions of this library, and so must come before it.
fn is_wrapped(library: impl AsRef<Path>) -> bool {
    (runtimes::openmp_libraries().chain([runtimes::HIP])).any(|name| is_named(&library, name))
}

/// Keeps the library out of `command`, on a site that preloads it for everyone.
pub fn keep_out_of(command: &mut Command) {
    for (variable, others) in [
        ("LD_PRELOAD", other_preloads()),
        ("HSA_TOOLS_LIB", other_tools()),
    ] {
        match others.is_empty() {
            true => command.env_remove(variable),
            false => command.env(variable, others.join(OsStr::new(" "))),
        };
    }
}

fn beside_executable() -> Result<PathBuf, Failure> {
    let executable = own_executable()?;
    let folder = executable.parent().unwrap_or(&executable);
    let found = PLACES.iter().find_map(|at| existing(&folder.join(at)));
    found.ok_or_else(|| {
        Failure::own(format!(
            "cannot find the library: none of {} is in {}; \
             install the whole tree, or name the library in {}",
            PLACES.join(", "),
            folder.display(),
            LIBRARY.name
        ))
    })
}

fn existing(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

/// The loader's lists have no quoting, so a few paths cannot be written in them at all.
fn why_the_loader_misreads(library: &Path) -> Option<String> {
    let path = library.to_string_lossy();
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    if path.contains(':') {
        Some("its path has a colon".into())
    } else if name.contains(' ') {
        Some("its name has a space".into())
    } else if path.contains(' ') && path.contains(';') {
        Some("its path has both a space and a semicolon".into())
    } else {
        let token = path.split('$').skip(1).find_map(token_at_start)?;
        Some(format!("it would replace the ${token} in its path"))
    }
}

/// The token that the loader expands, if the text after a `$` starts with one.
fn token_at_start(text: &str) -> Option<&'static str> {
    let continues_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    ["ORIGIN", "LIB", "PLATFORM"].into_iter().find(|token| {
        let rest = text.strip_prefix(token);
        rest.is_some_and(|rest| !rest.starts_with(continues_name))
            || text.starts_with(&format!("{{{token}}}"))
    })
}

fn other_preloads() -> Vec<OsString> {
    others_in("LD_PRELOAD", |byte| byte == b' ' || byte == b':')
}

/// ROCr splits its list at spaces that are neither in quotes nor after a backslash. The entries
/// keep their quotes and backslashes.
fn other_tools() -> Vec<OsString> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    others_in("HSA_TOOLS_LIB", |byte| {
        if std::mem::take(&mut is_escaped) {
            return false;
        }
        is_escaped = byte == b'\\';
        is_quoted ^= byte == b'"';
        byte == b' ' && !is_quoted
    })
}

/// The libraries in a list, without any copy of omphip: two copies would both hook ROCr.
fn others_in(variable: &str, mut is_separator: impl FnMut(u8) -> bool) -> Vec<OsString> {
    let list = env::var_os(variable).unwrap_or_default();
    let entries = list.as_bytes().split(|&byte| is_separator(byte));
    let is_omphip = |entry: &[u8]| {
        let unquoted = entry.strip_prefix(b"\"").unwrap_or(entry);
        is_named(OsStr::from_bytes(unquoted), "libomphip.so")
    };
    entries
        .filter(|entry| !entry.is_empty() && !is_omphip(entry))
        .map(|entry| OsStr::from_bytes(entry).to_owned())
        .collect()
}
