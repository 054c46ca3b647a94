//! The phase that the process is in. `entry/life.rs` moves it from one to the next.

use super::published::Published;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Other libraries' constructors can call the shim before its own has run.
    Unstarted,
    Running,
    /// HIP may have been torn down. The shim calls it only inside the program's own HIP calls.
    Exiting,
    /// The process was forked while ROCr ran. It has no GPU, and may have inherited locks that
    /// are held, so the shim only forwards.
    ForkedChild,
    /// The process has another copy of omphip, which does the work. This one only forwards.
    SecondCopy,
}

static PHASE: AtomicU8 = AtomicU8::new(Phase::Unstarted as u8);
static FORKS: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn phase() -> Phase {
    use Phase::*;
    match PHASE.load(Acquire) {
        0 => Unstarted,
        1 => Running,
        2 => Exiting,
        3 => ForkedChild,
        _ => SecondCopy,
    }
}

/// Changes the phase, unless another thread has moved it on from `from` already.
pub fn advance(from: Phase, to: Phase) {
    let _ = PHASE.compare_exchange(from as u8, to as u8, Release, Relaxed);
}

pub fn is_exiting() -> bool {
    phase() == Phase::Exiting
}

/// How many forks lie between this process and the one that loaded the shim.
#[inline]
pub fn forks() -> usize {
    FORKS.load(Relaxed)
}

/// For the fork handler, in the child.
pub fn count_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// Something that is done at most once, and that nobody waits for. `std::sync::Once` does wait,
/// and so hangs a child that was forked while another thread was inside it.
pub struct FirstTime(AtomicBool);

impl FirstTime {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicBool::new(true))
    }

    /// True for the first caller only.
    #[inline]
    pub fn take(&self) -> bool {
        self.0.load(Relaxed) && self.0.swap(false, Relaxed)
    }
}

/// What is done at exit before HIP's own teardown, in this order. Then the phase is `Exiting`.
#[derive(Clone, Copy)]
pub enum ExitStep {
    AwaitStreamCallbacks,
    StopReleases,
}

static EXIT_STEPS: [Published<fn()>; 2] = [const { Published::new() }; _];

/// Gives `step` its work. A step that has none is left out.
pub fn at_exit(step: ExitStep, work: fn()) {
    EXIT_STEPS[step as usize].get_or_init(|| work);
}

/// To be called when HIP has started. Exit handlers run from the last registered to the first, so
/// this one then runs before HIP's static destructors.
pub fn watch_for_exit() {
    extern "C" fn before_hip_ends() {
        if phase() == Phase::Running {
            for work in EXIT_STEPS.iter().filter_map(Published::get) {
                work();
            }
            advance(Phase::Running, Phase::Exiting);
        }
    }
    static REGISTRATION: FirstTime = FirstTime::new();
    if REGISTRATION.take() {
        // SAFETY: the handler is in this library, which is never unloaded.
        unsafe { libc::atexit(before_hip_ends) };
    }
}
