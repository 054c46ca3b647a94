//! HIP's version and devices.

use std::ffi::c_int;
use std::ptr;

use omp_interop::rocr::topology::Topology;
use serde::{Deserialize, Serialize};

use super::agents::gpu_owning;
use super::library::{Pointer, call};

/// Some versions of HIP do not tell without a GPU.
pub fn hip_version() -> Option<String> {
    let mut version = 0;
    // SAFETY: this is the C signature.
    unsafe { call!(hipRuntimeGetVersion(&mut version => &mut c_int)) }.ok()?;
    let (major, minor) = (version / 10_000_000, version / 100_000 % 100);
    Some(format!("{major}.{minor}.{}", version % 100_000))
}

/// One of HIP's device numbers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HipDevice(pub c_int);

impl HipDevice {
    pub fn all() -> Result<Vec<Self>, String> {
        let mut count = 0;
        // SAFETY: this is the C signature.
        unsafe { call!(hipGetDeviceCount(&mut count => &mut c_int)) }?;
        Ok((0..count).map(Self).collect())
    }

    /// The device's place in ROCr's list. ROCr is asked who owns an allocation there, because PCI
    /// addresses are ambiguous on partitioned GPUs.
    pub fn rocr_index(self, topology: &Topology) -> Result<usize, String> {
        let owner = gpu_owning(topology, self.allocate(4096)?);
        owner.ok_or_else(|| format!("HIP device {} is none of ROCr's GPUs", self.0))
    }

    /// Whether the GPU shares the host's memory, as an MI300A does.
    pub fn is_apu(self) -> bool {
        const INTEGRATED: c_int = 16;
        self.has(INTEGRATED)
    }

    /// Whether kernels can use ordinary host memory, which takes XNACK.
    pub fn reaches_pageable_memory(self) -> bool {
        const PAGEABLE_MEMORY_ACCESS: c_int = 65;
        self.has(PAGEABLE_MEMORY_ACCESS)
    }

    fn has(self, attribute: c_int) -> bool {
        let mut value = 0;
        // SAFETY: this is the C signature, and both attributes that are asked for are integers.
        let answer = unsafe {
            call!(hipDeviceGetAttribute(&mut value => &mut c_int, attribute => c_int, self.0 => c_int))
        };
        answer.is_ok() && value != 0
    }

    /// Makes the device current, and allocates there with `hipMalloc`.
    pub(super) fn allocate(self, size: usize) -> Result<Pointer, String> {
        let mut block = ptr::null_mut();
        // SAFETY: these are the C signatures.
        unsafe {
            call!(hipSetDevice(self.0 => c_int))?;
            call!(hipMalloc(&mut block => &mut Pointer, size => usize))?;
        }
        Ok(block)
    }
}
