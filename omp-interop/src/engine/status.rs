//! Whether the shim can do its work, and the one message that says why not.

use crate::base::ids::Runtime;
use crate::base::messages::{say, say_once};
use crate::base::process::{self, Phase};
use crate::base::published::Published;
use crate::base::settings::{self, Adopt};
use crate::events::{self, Event};
use crate::loader::binding::Next;
use crate::{hip, loader, rocr};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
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
    UnknownLoader,
    /// ROCr has loaded the shim as a tool, long after the program was bound to the runtimes.
    LoadedLate,
    UnknownHip(u32),
    Forked,
    TwoHips,
    /// `dlsym` had to answer with HIP's own function.
    LookUpPassedBy,
}

impl Obstacle {
    /// Whether the calls that do reach the wrappers are still served.
    pub fn is_partial(self) -> bool {
        matches!(self, Self::TwoHips | Self::LookUpPassedBy)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoToolTable => f.write_str(
                "ROCr started without offering omphip its tool table, so OpenMP's memory cannot \
                 be seen. Preload libomphip.so, so that it is there before the runtimes start",
            ),
            Self::UnknownToolTable => f.write_str(
                "this ROCr's tool table has a layout that omphip does not know. Upgrade omphip",
            ),
            Self::UnknownLoader => f.write_str(
                "this C library's loader keeps its records in a way that omphip does not know. \
                 Upgrade omphip",
            ),
            Self::LoadedLate => f.write_str(
                "LD_PRELOAD was replaced or cleared before the program started, so its calls pass \
                 omphip by. Put `omphip run` after the wrapper or launcher that starts the program",
            ),
            Self::UnknownHip(major) => write!(
                f,
                "HIP {major} is loaded, and omphip knows HIP 5 to 7. Upgrade omphip"
            ),
            Self::Forked => f.write_str(
                "this process was forked after ROCr started, so it has no GPU. Fork earlier, or \
                 call exec",
            ),
            Self::TwoHips => f.write_str(
                "two copies of HIP are loaded, and only the first learns of OpenMP's memory. Build \
                 all of the program's libraries against one HIP",
            ),
            Self::LookUpPassedBy => f.write_str(
                "a HIP function that was looked up with dlsym passes omphip by, because another \
                 library wraps it too. Preload libomphip.so after that library, or set \
                 OMPHIP_ADOPT=eager",
            ),
        }
    }
}

/// The first obstacle that could be seen only at the moment when it arose.
static NOTED: Published<Obstacle> = Published::new();

pub fn note(obstacle: Obstacle) {
    NOTED.get_or_init(|| obstacle);
}

fn was_loaded_late() -> bool {
    NOTED.get() == Some(&Obstacle::LoadedLate)
}

/// Starts no runtime.
pub fn get() -> Activity {
    if settings::get().adopt == Adopt::Off {
        return Activity::Off;
    }
    if was_loaded_late() && settings::get().adopt != Adopt::Eager {
        return Activity::Blocked(Obstacle::LoadedLate);
    }
    let Some(version) = hip::version() else {
        return Activity::NoHip;
    };
    let has_routines = |runtime: Runtime| loader::is_loaded(runtime.description().routines_library);
    if !offloads() && !Runtime::all().any(has_routines) {
        return Activity::NoOpenMp;
    }
    obstacle(version).map_or(Activity::Active, Activity::Blocked)
}

/// Host-only OpenMP programs load libgomp too, but not its plug-in.
fn offloads() -> bool {
    let libraries = || Runtime::all().flat_map(|runtime| runtime.description().offload_libraries);
    loader::find_map(|module| module.is_named_any(libraries().copied()).then_some(())).is_some()
}

fn obstacle(version: hip::Version) -> Option<Obstacle> {
    if process::phase() == Phase::ForkedChild {
        return Some(Obstacle::Forked);
    }
    if !version.is_known() {
        return Some(Obstacle::UnknownHip(version.major));
    }
    let noted = NOTED.get().copied();
    // ROCr may have offered its table while `has_started` waited for it.
    if rocr::running().is_none() && rocr::ffi::has_started() && rocr::running().is_none() {
        return noted
            .filter(|&noted| matches!(noted, Obstacle::UnknownToolTable | Obstacle::UnknownLoader))
            .or(Some(Obstacle::NoToolTable));
    }
    let needs_wrappers = settings::get().adopt != Adopt::Eager;
    let passed_by = noted.filter(|&noted| needs_wrappers && noted != Obstacle::UnknownToolTable);
    passed_by.or(hip::has_two_copies().then_some(Obstacle::TwoHips))
}

/// Says, once, why the shim cannot work, if the process uses both runtimes. It is called at
/// rare moments: a wrapper's first call, a device's first allocation, an image's loading.
pub fn audit() {
    // The checker serves a program that uses HIP alone too, and is just as blind in it.
    let blinds_checker = was_loaded_late() && settings::get().check;
    if !offloads() && !blinds_checker {
        return;
    }
    let cause = match get() {
        Activity::Blocked(obstacle) => {
            let state = match obstacle.is_partial() {
                true => "inactive for some calls",
                false => "inactive, and forwarding every call",
            };
            say_once!("{state}: {obstacle}.");
            // A forked child has no GPU, so there is nothing in it to miss.
            (obstacle != Obstacle::Forked).then(|| obstacle.to_string())
        }
        Activity::Off => Some("OMPHIP_ADOPT is off. Unset it".into()),
        _ => None,
    };
    if events::are_followed() || settings::get().require {
        match cause {
            Some(cause) => events::tell_always(Event::Inactive(&cause)),
            None if was_loaded_late() => events::tell_always(Event::ActiveAfterAll),
            None => {}
        }
    }
}

/// For a wrapper whose function no loaded library has.
pub fn report_missing(function: &Next) {
    let name = function.name();
    if loader::is_loaded(loader::HIP) || !function.is_hips() {
        say!(
            "{name} was called, but the loaded runtime does not have it. Use a version that does."
        );
    } else {
        say!("{name} was called, but no HIP is loaded. Link the program with libamdhip64.");
    }
}
