//! Finds the library, and sets up the environment that loads it into a program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::failure::Failure;

/// Where the library may be, seen from this executable: in the build tree, or installed.
const PLACES: [&str; 3] = [
    "libomphip.so",
    "../lib/libomphip.so.0",
    "../lib64/libomphip.so.0",
];

/// The libraries whose functions omphip wraps: it must come before them.
const WRAPPED: [&str; 4] = ["libamdhip64.", "libomptarget.", "libomp.", "libgomp."];

pub struct Shim {
    pub path: PathBuf,
}

impl Shim {
    pub fn find() -> Result<Self, Failure> {
        let path = match env::var_os("OMPHIP_LIBRARY").filter(|path| !path.is_empty()) {
            Some(path) => existing(Path::new(&path)).ok_or_else(|| {
                Failure::own(format!("OMPHIP_LIBRARY={} is not a file", path.display()))
            })?,
            None => beside_executable()?,
        };
        if path.as_os_str().as_bytes().contains(&b':') {
            return Err(Failure::own(format!(
                "the loader cannot preload {}, because its path has a colon; move it",
                path.display()
            )));
        }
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
            let search = appended("LD_LIBRARY_PATH", ":", folder.as_os_str());
            command.env("LD_LIBRARY_PATH", search);
            entry = name;
        }

        // As late as possible, because sanitizers insist on being first.
        let mut preloads = other_entries("LD_PRELOAD");
        let first_wrapped = preloads
            .iter()
            .position(|other| WRAPPED.iter().any(|name| is_named(other, name)));
        preloads.insert(first_wrapped.unwrap_or(preloads.len()), entry.to_owned());
        command.env("LD_PRELOAD", preloads.join(OsStr::new(":")));

        // ROCr 5.2 knows only the tools named here. Later ones drop the duplicate.
        let mut tools = other_entries("HSA_TOOLS_LIB");
        tools.push(entry.to_owned());
        command.env("HSA_TOOLS_LIB", tools.join(OsStr::new(" ")));

        // Without this, ROCr withholds the table while a rocprofiler-sdk tool is active.
        if env::var_os("HSA_TOOLS_ROCPROFILER_V1_TOOLS").is_none() {
            command.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");
        }
    }
}

/// Keeps the library out of `command`, on a site that preloads it for everyone.
pub fn keep_out_of(command: &mut Command) {
    for variable in ["LD_PRELOAD", "HSA_TOOLS_LIB"] {
        match other_entries(variable).join(OsStr::new(" ")) {
            others if others.is_empty() => command.env_remove(variable),
            others => command.env(variable, others),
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
             install the whole tree, or name the library in OMPHIP_LIBRARY",
            PLACES.join(", "),
            folder.display()
        ))
    })
}

pub fn own_executable() -> Result<PathBuf, Failure> {
    env::current_exe()
        .map_err(|error| Failure::own(format!("cannot find my own executable: {error}")))
}

fn existing(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

/// The libraries in a list, without any copy of ours: two copies would both hook ROCr.
fn other_entries(variable: &str) -> Vec<OsString> {
    let list = env::var_os(variable).unwrap_or_default();
    let is_separator = |&byte: &u8| byte == b' ' || (byte == b':' && variable == "LD_PRELOAD");
    list.as_bytes()
        .split(is_separator)
        .map(OsStr::from_bytes)
        .filter(|entry| !entry.is_empty() && !is_named(entry, "libomphip.so"))
        .map(OsStr::to_owned)
        .collect()
}

pub fn is_named(library: impl AsRef<Path>, prefix: &str) -> bool {
    let name = library.as_ref().file_name().unwrap_or_default();
    name.as_bytes().starts_with(prefix.as_bytes())
}

fn appended(variable: &str, separator: &str, entry: &OsStr) -> OsString {
    let mut list = env::var_os(variable).unwrap_or_default();
    if !list.is_empty() {
        list.push(separator);
    }
    list.push(entry);
    list
}
