//! The work behind the functions of `omphip.h`.

mod devices;
mod failure;
mod pointers;
mod streams;
pub mod types;

pub use devices::{hip_device, openmp_device};
pub use failure::{Out, answer, last_message, set_last_message, status_name};
pub use pointers::{adopt, free, query_pointer, release_parked};
pub use streams::{stream_create, stream_destroy, stream_fulfill_event};

use crate::base::settings::{self, Async};
use crate::engine::status::{self, Activity};
use crate::hip::{self, HipScope};
use crate::streams::Refusal;
use failure::{Failure, Result};
use std::ffi::c_int;
use types::{ApiStatus, AsyncMode};

pub const VERSION: [c_int; 3] = [
    number(env!("CARGO_PKG_VERSION_MAJOR")),
    number(env!("CARGO_PKG_VERSION_MINOR")),
    number(env!("CARGO_PKG_VERSION_PATCH")),
];

const fn number(text: &str) -> c_int {
    match c_int::from_str_radix(text, 10) {
        Ok(number) => number,
        Err(_) => panic!("a part of the version is not a number"),
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal.status {
            hip::Status::NO_DEVICE => ApiStatus::NoDevice.because("HIP sees no GPU"),
            _ => ApiStatus::HipError.because(refusal),
        }
    }
}

pub fn check_active() -> Result<()> {
    active_scope()?;
    match status::get() {
        Activity::Blocked(obstacle) => Err(ApiStatus::Inactive.because(obstacle)),
        _ => Ok(()),
    }
}

const MODES: [(AsyncMode, Async); 5] = [
    (AsyncMode::Safe, Async::Safe),
    (AsyncMode::Async, Async::Async),
    (AsyncMode::Block, Async::Block),
    (AsyncMode::Ordered, Async::Ordered),
    (AsyncMode::Native, Async::Native),
];

pub fn async_mode() -> AsyncMode {
    settings::get();
    let mode = MODES.iter().find(|(_, it)| *it == settings::async_mode());
    mode.map_or(AsyncMode::Safe, |&(mode, _)| mode)
}

pub fn set_async_mode(number: c_int) -> Result<()> {
    let Some(&(_, mode)) = MODES.iter().find(|&&(it, _)| it as c_int == number) else {
        return Err(ApiStatus::InvalidArgument.because(format_args!(
            "`mode` is {number}, which is no omphip_async_mode"
        )));
    };
    // The environment's mode must not come later.
    settings::get();
    settings::set_async_mode(mode);
    crate::entry::mpi::catch_up();
    Ok(())
}

/// Starts HIP, because only then does it show whether ROCr offers its tool table.
fn active_scope() -> Result<HipScope> {
    require_active()?;
    let scope = crate::streams::scope()?;
    require_active().map(|()| scope)
}

fn require_active() -> Result<()> {
    match status::get() {
        Activity::Active => Ok(()),
        Activity::Blocked(obstacle) if obstacle.is_partial() => Ok(()),
        Activity::Off => Err(ApiStatus::Disabled.because("OMPHIP_ADOPT=off is set; unset it")),
        Activity::NoHip => Err(no_hip()),
        Activity::NoOpenMp => Err(no_openmp()),
        Activity::Blocked(obstacle) => Err(ApiStatus::Inactive.because(obstacle)),
    }
}

fn no_hip() -> Failure {
    ApiStatus::NoRuntime.because("the process has not loaded HIP; link it with libamdhip64")
}

fn no_openmp() -> Failure {
    ApiStatus::NoRuntime.because(
        "the process has no OpenMP offload runtime; compile it with -fopenmp and a GPU target",
    )
}
