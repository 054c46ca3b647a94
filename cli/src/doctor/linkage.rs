//! Which runtimes a program uses, and whether omphip will take hold in it. The program is not run.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};
use serde::Serialize;

use super::children::output_within;
use crate::preload::{self, is_named};
use crate::program::{self, Format};

/// The start of each library's name, and what it means to load it. The first match counts.
const OPENMP_RUNTIMES: [(&str, &str); 4] = [
    ("libomptarget.", "LLVM, with offload"),
    ("libcrayacc", "Cray, which omphip is not tested with"),
    ("libgomp.", "GCC"),
    ("libomp.", "LLVM, on the host only"),
];

#[derive(Serialize)]
pub struct Linkage {
    pub path: String,
    pub openmp: Option<String>,
    pub openmp_library: Option<String>,
    pub hip_library: Option<String>,
    /// `None` when that is only decided while the program runs.
    pub takes_hold: Option<bool>,
    pub explanation: String,
}

/// The libraries that a program starts with, in the order in which symbols are looked up.
#[derive(Default)]
struct Libraries {
    found: Vec<PathBuf>,
    missing: Vec<String>,
}

pub fn examine(path: &Path, timeout: Duration) -> Linkage {
    let libraries = Libraries::of(path, timeout);
    let openmp = (OPENMP_RUNTIMES.iter())
        .find_map(|&(prefix, name)| Some((name, libraries.position(prefix)?)));
    let shown = |position: usize| libraries.found[position].to_string_lossy().into_owned();
    let (takes_hold, explanation) = judge(path, &libraries);
    Linkage {
        path: path.to_string_lossy().into_owned(),
        openmp: openmp.map(|(name, _)| match name {
            "GCC" if offloads_with_gcc(path, &libraries) => "GCC, with offload".into(),
            "GCC" => "GCC, on the host only".into(),
            _ => name.into(),
        }),
        openmp_library: openmp.map(|(_, position)| shown(position)),
        hip_library: libraries.position("libamdhip64.").map(shown),
        takes_hold,
        explanation,
    }
}

fn judge(path: &Path, libraries: &Libraries) -> (Option<bool>, String) {
    let no = |cause: &str| (Some(false), format!("it {cause}"));
    let yes = |how: &str| (Some(true), how.to_owned());
    let depends = |cause: &str| (None, cause.to_owned());

    let hip = libraries.position("libamdhip64.");
    let shim = libraries.position("libomphip.");
    let wrapped = ["libamdhip64.", "libomptarget.", "libgomp."];
    let first_wrapped = wrapped.iter().filter_map(|w| libraries.position(w)).min();
    let linked_first = shim.is_some_and(|shim| first_wrapped.is_none_or(|other| shim < other));
    let offloads =
        libraries.position("libomptarget.").is_some() || offloads_with_gcc(path, libraries);

    let format = program::format(path);
    let is_library = matches!(format, Format::NoLoader) && !libraries.found.is_empty();
    if matches!(format, Format::Other) {
        return depends("it is a script or cannot be read; name the program that it starts");
    }
    if let Some(obstacle) = program::preload_obstacle(path)
        && !linked_first
        && !is_library
    {
        return no(obstacle);
    }
    if !libraries.missing.is_empty() {
        let missing = libraries.missing.join(", ");
        return no(&format!("cannot start: the loader does not find {missing}"));
    }
    if hip.is_none() && symbol(path, "hipGetLastError") == Some(Symbol::Defined) {
        return no("holds its own copy of HIP; link libamdhip64.so instead");
    }
    match (offloads, hip, shim) {
        (false, ..) if libraries.position("libcrayacc").is_some() => {
            depends("run it with `omphip run --log info`, and look for blocks that are seen")
        }
        (false, ..) => {
            depends("it links no OpenMP offload code; `omphip run` covers any that it loads later")
        }
        (true, None, _) => depends(
            "it does not link HIP; if it reaches HIP with dlsym, use `omphip run --adopt eager`",
        ),
        _ if is_library => yes("run the program that loads it with `omphip run`"),
        _ if linked_first => yes("it links libomphip ahead of the runtimes, and needs no preload"),
        (true, Some(_), Some(_)) => yes(
            "only under `omphip run`: it links libomphip after a runtime, which passes it by; \
             move -lomphip to the front",
        ),
        (true, Some(_), None) => yes("under `omphip run` or LD_PRELOAD"),
    }
}

impl Libraries {
    /// Asks the loader as `ldd` does, but our own loader: the program could name any as its own.
    fn of(path: &Path, timeout: Duration) -> Self {
        let mut libraries = Self::default();
        let Format::Dynamic { loader } = program::format(Path::new("/proc/self/exe")) else {
            return libraries;
        };
        let mut command = Command::new(loader);
        // `$ORIGIN` is the folder of the real file, not of a link to it.
        command.arg(path.canonicalize().as_deref().unwrap_or(path));
        command.env("LD_TRACE_LOADED_OBJECTS", "1");
        preload::keep_out_of(&mut command);
        // Some loaders would run a static program instead of listing it.
        if !has_dynamic_symbols(path) {
            return libraries;
        }
        let listing = output_within(&mut command, timeout).map(|output| output.text);
        for line in listing.unwrap_or_default().lines().map(str::trim) {
            let (name, place) = line.split_once(" => ").unwrap_or((line, line));
            match place.rsplit_once(" (0x") {
                Some((file, _)) if file.contains('/') => libraries.found.push(file.into()),
                None if place == "not found" => libraries.missing.push(name.into()),
                _ => {}
            }
        }
        libraries
    }

    fn position(&self, prefix: &str) -> Option<usize> {
        self.found.iter().position(|path| is_named(path, prefix))
    }
}

/// libgomp serves host programs too: only a module with device code registers an image.
fn offloads_with_gcc(path: &Path, libraries: &Libraries) -> bool {
    let mut modules = libraries.found.iter().map(PathBuf::as_path).chain([path]);
    libraries.position("libgomp.").is_some()
        && modules.any(|m| symbol(m, "GOMP_offload_register_ver") == Some(Symbol::Imported))
}

#[derive(PartialEq)]
enum Symbol {
    Defined,
    Imported,
}

fn symbol(module: &Path, name: &str) -> Option<Symbol> {
    let file = ReadCache::new(File::open(module).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
    let found = elf.dynamic_symbols().find(|s| s.name() == Ok(name))?;
    Some(match found.is_undefined() {
        true => Symbol::Imported,
        false => Symbol::Defined,
    })
}

fn has_dynamic_symbols(module: &Path) -> bool {
    File::open(module).map(ReadCache::new).is_ok_and(|file| {
        ElfFile64::<Endianness, _>::parse(&file)
            .is_ok_and(|elf| elf.dynamic_symbols().any(|s| s.is_undefined()))
    })
}
