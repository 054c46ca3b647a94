//! Which runtimes a program uses, and whether omphip will take hold in it. The program is not run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use omphip_common::runtimes::{CRAY, HIP, Runtime};
use serde::Serialize;

use super::process::output_within;
use crate::elf::{self, Format};
use crate::preload;
use crate::program::{self, is_named};

const LLVM_OFFLOAD: &str = Runtime::LLVM.description().routines_library;
const LLVM_HOST: &str = Runtime::LLVM.description().host_library;
const GOMP: &str = Runtime::GCC.description().routines_library;
const MPI: [&str; 3] = ["libmpi.", "libmpi_", "libmpich."];
/// Each sanitizer's name, and a function that every program built with it has or imports.
const SANITIZERS: [(&str, &str); 3] = [
    ("AddressSanitizer", "__asan_init"),
    ("ThreadSanitizer", "__tsan_init"),
    ("MemorySanitizer", "__msan_init"),
];

#[derive(Serialize)]
pub struct Linkage {
    pub path: String,
    pub openmp: Option<&'static str>,
    pub openmp_library: Option<String>,
    pub hip_library: Option<String>,
    pub mpi_library: Option<String>,
    pub ucx_library: Option<String>,
    /// The first module that ROCr would take for a rocprofiler-sdk tool.
    pub profiler: Option<String>,
    pub sanitizer: Option<&'static str>,
    /// `None` when that is only decided while the program runs.
    pub takes_hold: Option<bool>,
    pub explanation: String,
    /// Whether it offloads with a runtime whose memory omphip does not recognise.
    #[serde(skip)]
    pub has_unknown_runtime: bool,
    /// The offload runtime that can be asked for its device numbers, and the modules whose images
    /// it needs for that.
    #[serde(skip)]
    pub offload: Option<(PathBuf, Vec<PathBuf>)>,
}

/// A program and the libraries that it starts with, in the order in which symbols are looked up.
struct Modules {
    program: PathBuf,
    libraries: Vec<PathBuf>,
    missing: Vec<String>,
}

pub fn examine(path: &Path, timeout: Duration) -> Linkage {
    let modules = Modules::of(path, timeout);
    let shown = |path: &Path| path.to_string_lossy().into_owned();
    let openmp = modules.openmp();
    let (takes_hold, explanation) = judge(&modules);
    let has = |symbol| elf::imports(path, symbol) || elf::exports(path, symbol);
    Linkage {
        path: shown(path),
        openmp: openmp.map(|(name, _)| name),
        openmp_library: openmp.map(|(_, library)| shown(library)),
        hip_library: modules.library(HIP).map(shown),
        mpi_library: MPI.iter().find_map(|name| modules.library(name)).map(shown),
        ucx_library: modules.library("libucp.").map(shown),
        profiler: (modules.all())
            .find(|module| elf::exports(module, "rocprofiler_configure"))
            .map(shown),
        sanitizer: (SANITIZERS.iter()).find_map(|&(name, symbol)| has(symbol).then_some(name)),
        takes_hold,
        explanation,
        has_unknown_runtime: modules.library(CRAY).is_some(),
        offload: modules.offload(),
    }
}

fn judge(modules: &Modules) -> (Option<bool>, String) {
    let no = |cause: &str| (Some(false), format!("it {cause}"));
    let yes = |how: &str| (Some(true), how.to_owned());
    let depends = |cause: &str| (None, cause.to_owned());

    let path = &modules.program;
    let links_hip = modules.library(HIP).is_some();
    let links_shim = modules.library("libomphip.").is_some();
    let offloads = modules.library(LLVM_OFFLOAD).is_some() || modules.offloads_with_gcc();

    let format = elf::format(path);
    let is_library = matches!(format, Format::NoLoader) && !modules.libraries.is_empty();
    if matches!(format, Format::Other) {
        return depends("it is a script or cannot be read; name the program that it starts");
    }
    if let Some(obstacle) = program::preload_obstacle(path)
        && !links_shim
        && !is_library
    {
        return no(obstacle);
    }
    if !modules.missing.is_empty() {
        let missing = modules.missing.join(", ");
        return no(&format!("cannot start: the loader does not find {missing}"));
    }
    if !links_hip && elf::exports(path, "hipGetLastError") {
        return no("holds its own copy of HIP; link libamdhip64.so instead");
    }
    if modules.library(CRAY).is_some() {
        return depends(
            "it offloads with Cray's runtime, for which omphip serves only an APU's zero-copy maps",
        );
    }
    if !offloads {
        depends("it links no OpenMP offload code; `omphip run` covers any that it loads later")
    } else if !links_hip {
        depends("it does not link HIP; `omphip run` covers a HIP that it loads later")
    } else if is_library {
        yes("run the program that loads it with `omphip run`")
    } else if links_shim {
        yes("it links libomphip, and needs no preload")
    } else {
        yes("under `omphip run` or LD_PRELOAD")
    }
}

impl Modules {
    /// Asks the loader as `ldd` does, but our own loader: the program could name any as its own.
    fn of(path: &Path, timeout: Duration) -> Self {
        let mut modules = Self {
            program: path.to_owned(),
            libraries: Vec::new(),
            missing: Vec::new(),
        };
        let Format::Dynamic { loader } = elf::format(Path::new("/proc/self/exe")) else {
            return modules;
        };
        // Some loaders would run a static program instead of listing it.
        if !elf::imports_anything(path) {
            return modules;
        }
        let mut command = Command::new(loader);
        // `$ORIGIN` is the folder of the real file, not of a link to it.
        command.arg(path.canonicalize().as_deref().unwrap_or(path));
        command.env("LD_TRACE_LOADED_OBJECTS", "1");
        preload::keep_out_of(&mut command);
        let listing = output_within(&mut command, timeout).map(|output| output.text);
        for line in listing.unwrap_or_default().lines().map(str::trim) {
            let (name, place) = line.split_once(" => ").unwrap_or((line, line));
            match place.rsplit_once(" (0x") {
                Some((file, _)) if file.contains('/') => modules.libraries.push(file.into()),
                None if place == "not found" => modules.missing.push(name.into()),
                _ => {}
            }
        }
        modules
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = &Path> {
        let modules = [&self.program].into_iter().chain(&self.libraries);
        modules.map(PathBuf::as_path)
    }

    fn library(&self, prefix: &str) -> Option<&Path> {
        self.all().skip(1).find(|path| is_named(path, prefix))
    }

    /// A description of the program's OpenMP, and its library.
    fn openmp(&self) -> Option<(&'static str, &Path)> {
        let gcc = match self.offloads_with_gcc() {
            true => "GCC, with offload",
            false => "GCC, on the host only",
        };
        let runtimes = [
            (CRAY, "Cray"),
            (LLVM_OFFLOAD, "LLVM, with offload"),
            (GOMP, gcc),
            (LLVM_HOST, "LLVM, on the host only"),
        ];
        (runtimes.into_iter()).find_map(|(prefix, name)| Some((name, self.library(prefix)?)))
    }

    /// libgomp serves host programs too: only a module with device code registers an image.
    fn offloads_with_gcc(&self) -> bool {
        self.library(GOMP).is_some()
            && (self.all()).any(|module| elf::imports(module, "GOMP_offload_register_ver"))
    }

    fn offload(&self) -> Option<(PathBuf, Vec<PathBuf>)> {
        if let Some(runtime) = self.library(LLVM_OFFLOAD) {
            // Constructors, which register the images, run from the last library to the program.
            let modules = self.all().rev();
            let modules = modules.filter(|module| elf::has_section(module, elf::LLVM_IMAGES));
            let modules: Vec<_> = modules.map(Path::to_owned).collect();
            return (!modules.is_empty()).then(|| (runtime.to_owned(), modules));
        }
        let runtime = self.library(GOMP).filter(|_| self.offloads_with_gcc())?;
        Some((runtime.to_owned(), Vec::new()))
    }
}
