//! Device numbers, from one runtime's to the other's.

use super::failure::{Failure, Result};
use super::types::ApiStatus;
use super::{active_scope, no_openmp};
use crate::base::ids::{HipDevice, OmpDevice, Place, Runtime};
use crate::engine::devices;
use crate::hip::{self, HipScope};
use crate::openmp;
use std::ffi::c_int;
use std::fmt::Display;

/// The runtime whose numbers the API speaks: LLVM's if both offload.
fn runtime() -> Result<Runtime> {
    openmp::runtimes().next().ok_or_else(no_openmp)
}

pub(super) fn hidden_from_hip(what: impl Display) -> Failure {
    ApiStatus::NoDevice.because(format_args!(
        "HIP cannot see {what}; add the GPU to HIP_VISIBLE_DEVICES"
    ))
}

pub(super) fn to_hip(scope: &HipScope, device: c_int) -> Result<HipDevice> {
    let runtime = runtime()?;
    let gpu = openmp::numbers::gpu_of(runtime, OmpDevice(device)).ok_or_else(|| {
        let count = openmp::ffi::device_count(runtime);
        ApiStatus::NoDevice.because(format_args!(
            "OpenMP device {device} is not an AMD GPU; OpenMP has {count} devices"
        ))
    })?;
    devices::find(scope, gpu).ok_or_else(|| hidden_from_hip(format_args!("OpenMP device {device}")))
}

pub(super) fn to_openmp(scope: &HipScope, device: c_int) -> Result<OmpDevice> {
    let runtime = runtime()?;
    let count = hip::ffi::device_count();
    if !(0..count).contains(&device) {
        return Err(ApiStatus::NoDevice.because(format_args!(
            "HIP device {device} does not exist; HIP has {count} devices"
        )));
    }
    devices::gpu_of(scope, HipDevice(device))
        .and_then(|gpu| openmp::numbers::number_of(runtime, Place::Gpu(gpu)))
        .ok_or_else(|| {
            ApiStatus::NoDevice.because(format_args!(
                "OpenMP cannot offload to HIP device {device}; compile for its architecture"
            ))
        })
}

pub fn hip_device(openmp_device: c_int) -> Result<c_int> {
    Ok(to_hip(&active_scope()?, openmp_device)?.0)
}

pub fn openmp_device(hip_device: c_int) -> Result<c_int> {
    Ok(to_openmp(&active_scope()?, hip_device)?.0)
}
