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

use crate::hip::{self, Visit};
use crate::status::{self, Status as State};
use crate::streams::Refusal;
use failure::{Failure, Result};
use std::ffi::c_int;
use types::Status;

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
            hip::Status::NO_DEVICE => Status::NoDevice.because("HIP sees no GPU"),
            _ => Status::HipError.because(refusal),
        }
    }
}

pub fn check_active() -> Result<()> {
    active_visit().map(drop)
}

/// Starts HIP, because only then does it show whether ROCr offers its tool table.
fn active_visit() -> Result<Visit> {
    require_active()?;
    let visit = crate::streams::visit()?;
    require_active().map(|()| visit)
}

fn require_active() -> Result<()> {
    match status::get() {
        State::Active => Ok(()),
        State::Off => Err(Status::Disabled.because("OMPHIP_ADOPT=off is set; unset it")),
        State::NoHip => Err(no_hip()),
        State::NoOpenMp => Err(no_openmp()),
        State::Blocked(obstacle) => Err(Status::Inactive.because(obstacle)),
    }
}

fn no_hip() -> Failure {
    Status::NoRuntime.because("the process has not loaded HIP; link it with libamdhip64")
}

fn no_openmp() -> Failure {
    Status::NoRuntime.because(
        "the process has no OpenMP offload runtime; compile it with -fopenmp and a GPU target",
    )
}
