//! Device numbers, from one runtime's to the other's.

use super::failure::{Failure, Result};
use super::types::Status;
use super::{active_visit, no_openmp};
use crate::hip::{self, Visit};
use crate::ids::{HipDevice, OmpDevice, Place, Runtime};
use crate::openmp;
use std::ffi::c_int;
use std::fmt::Display;

/// The runtime whose numbers the API speaks: LLVM's if both offload.
fn runtime() -> Result<Runtime> {
    openmp::runtimes().next().ok_or_else(no_openmp)
}

pub(super) fn hidden_from_hip(what: impl Display) -> Failure {
    Status::NoDevice.because(format_args!(
        "HIP cannot see {what}; add the GPU to HIP_VISIBLE_DEVICES"
    ))
}

pub(super) fn to_hip(visit: &Visit, device: c_int) -> Result<HipDevice> {
    let runtime = runtime()?;
    let gpu = openmp::devices::gpu_of(runtime, OmpDevice(device)).ok_or_else(|| {
        let count = openmp::ffi::device_count(runtime);
        Status::NoDevice.because(format_args!(
            "OpenMP device {device} is not an AMD GPU; OpenMP has {count} devices"
        ))
    })?;
    hip::devices::find(visit, gpu)
        .ok_or_else(|| hidden_from_hip(format_args!("OpenMP device {device}")))
}

pub(super) fn to_openmp(visit: &Visit, device: c_int) -> Result<OmpDevice> {
    let runtime = runtime()?;
    let count = hip::ffi::device_count();
    if !(0..count).contains(&device) {
        return Err(Status::NoDevice.because(format_args!(
            "HIP device {device} does not exist; HIP has {count} devices"
        )));
    }
    hip::devices::gpu_of(visit, HipDevice(device))
        .and_then(|gpu| openmp::devices::number_of(runtime, Place::Gpu(gpu)))
        .ok_or_else(|| {
            Status::NoDevice.because(format_args!(
                "OpenMP cannot offload to HIP device {device}; compile for its architecture"
            ))
        })
}

pub fn hip_device(openmp_device: c_int) -> Result<c_int> {
    Ok(to_hip(&active_visit()?, openmp_device)?.0)
}

pub fn openmp_device(hip_device: c_int) -> Result<c_int> {
    Ok(to_openmp(&active_visit()?, hip_device)?.0)
}
