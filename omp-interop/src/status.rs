//! Whether the shim can do its work, and the one message that says why not.

use crate::diag::{say, say_once};
use crate::settings::{self, Adopt};
use crate::{hip, loader, process, rocr};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Working, or ready to once the runtimes start.
    Active,
    /// `OMPHIP_ADOPT=off`.
    Off,
    NoHip,
    NoOpenMp,
    Blocked(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoToolTable,
    UnknownToolTable,
    LinkOrder,
    UnknownHip(u32),
    Forked,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoToolTable => f.write_str(
                "ROCr started without offering omphip its tool table, so OpenMP's memory cannot \
                 be seen. Preload libomphip.so, so that it is there before the runtimes start. \
                 Under a rocprofiler-sdk tool, set HSA_TOOLS_ROCPROFILER_V1_TOOLS=1; on ROCm \
                 5.2, name the library in HSA_TOOLS_LIB",
            ),
            Self::UnknownToolTable => f.write_str(
                "this ROCr's tool table has a layout that omphip does not know. Upgrade omphip",
            ),
            Self::LinkOrder => f.write_str(
                "libamdhip64 comes before libomphip in the link order, so HIP calls pass it by. \
                 Put -lomphip before -lamdhip64, preload the library, or set OMPHIP_ADOPT=eager",
            ),
            Self::UnknownHip(major) => write!(
                f,
                "HIP {major} is loaded, and omphip knows HIP 5 to 7. Upgrade omphip"
            ),
            Self::Forked => f.write_str(
                "this process was forked after ROCr started, so it has no GPU. Fork earlier, or \
                 call exec",
            ),
        }
    }
}

static PASSED_BY: AtomicBool = AtomicBool::new(false);

/// Starts no runtime.
pub fn get() -> Status {
    if settings::get().adopt == Adopt::Off {
        return Status::Off;
    }
    let Some(version) = hip::version() else {
        return Status::NoHip;
    };
    if !offloads() && !loader::is_loaded(loader::GOMP) {
        return Status::NoOpenMp;
    }
    match obstacle(version) {
        Some(obstacle) => Status::Blocked(obstacle),
        None => Status::Active,
    }
}

/// Host-only OpenMP programs load libgomp too, but not its plug-in.
fn offloads() -> bool {
    loader::is_loaded(loader::LLVM_OFFLOAD) || loader::is_loaded(loader::GOMP_PLUGIN)
}

fn obstacle(version: hip::Version) -> Option<Obstacle> {
    if process::is_forked() {
        Some(Obstacle::Forked)
    } else if !version.is_known() {
        Some(Obstacle::UnknownHip(version.major))
    } else {
        let needs_wrappers = settings::get().adopt == Adopt::Lazy;
        let link_order = (needs_wrappers && PASSED_BY.load(Relaxed)).then_some(Obstacle::LinkOrder);
        rocr::obstacle().or(link_order)
    }
}

/// Says, once, why the shim cannot work, if the process uses both runtimes. It is called at
/// rare moments: a wrapper's first call, a device's first allocation, an image's loading.
pub fn audit() {
    if offloads()
        && !process::is_forked()
        && let Status::Blocked(obstacle) = get()
    {
        say_once!("inactive, and forwarding every call: {obstacle}.");
    }
}

/// Finds out whether the program's HIP calls reach the wrappers. For the constructor, because it
/// takes the loader's lock.
pub fn check_link_order() {
    // SAFETY: both arguments are strings.
    let first = unsafe {
        libc::dlvsym(
            libc::RTLD_DEFAULT,
            c"hipMemset".as_ptr(),
            c"hip_4.2".as_ptr(),
        )
    };
    if Some(first as usize) == loader::symbol_in(loader::HIP, c"hipMemset") {
        PASSED_BY.store(true, Relaxed);
    }
    audit();
}

/// For a wrapper whose function no loaded library has.
pub fn report_missing(name: &str) {
    if loader::is_loaded(loader::HIP) || !name.contains("hip") {
        say!(
            "{name} was called, but the loaded runtime does not have it. Use a version that does."
        );
    } else {
        say!("{name} was called, but no HIP is loaded. Link the program with libamdhip64.");
    }
}
