//! ROCr's GPUs, as the library sees them, with what only `doctor` asks.

use std::ffi::CStr;
use std::ptr;

use omp_interop::base::ids::{Address, Place};
use omp_interop::rocr::ffi::{self, Handle};
use omp_interop::rocr::topology::{self, AGENT_INFO, GpuInfo, POOL_INFO, Topology};

use super::library::{Pointer, call};

/// Starts ROCr.
pub fn topology() -> Result<Topology, String> {
    // SAFETY: this is the C signature.
    unsafe { call!(hsa_init()) }?;
    topology::read().ok_or_else(|| "ROCr does not describe its GPUs".into())
}

/// The place in ROCr's list of the GPU whose memory this is.
pub(super) fn gpu_owning(topology: &Topology, pointer: Pointer) -> Option<usize> {
    match topology.place_at(Address::of(pointer))? {
        Place::Gpu(gpu) => Some(gpu.0.into()),
        Place::Host => None,
    }
}

pub struct Description {
    pub architecture: String,
    pub product: String,
    pub pci_address: String,
    pub memory_bytes: u64,
}

pub fn describe(gpu: &GpuInfo) -> Result<Description, String> {
    const NAME: u32 = 0;
    const PCI_ADDRESS: u32 = 0xa006;
    const PRODUCT: u32 = 0xa009;
    const SIZE: u32 = 2;
    let text = |attribute| {
        // SAFETY: both names have 64 bytes.
        let words = unsafe { ffi::info::<[u64; 8]>(&AGENT_INFO, gpu.agent, attribute) };
        let bytes = words.unwrap_or_default().map(u64::to_ne_bytes).concat();
        let text = CStr::from_bytes_until_nul(&bytes).unwrap_or_default();
        text.to_string_lossy().trim().to_owned()
    };
    // SAFETY: these are the attributes' types.
    let (address, size) = unsafe {
        let address = ffi::info::<u32>(&AGENT_INFO, gpu.agent, PCI_ADDRESS);
        (
            address,
            ffi::info::<u64>(&POOL_INFO, device_pool(gpu)?, SIZE),
        )
    };
    let (slot, function) = (gpu.slot, address.unwrap_or(0) & 7);
    Ok(Description {
        architecture: text(NAME),
        product: text(PRODUCT),
        pci_address: format!(
            "{:04x}:{:02x}:{:02x}.{function}",
            slot.domain, slot.bus, slot.device
        ),
        memory_bytes: size.unwrap_or(0),
    })
}

fn device_pool(gpu: &GpuInfo) -> Result<Handle, String> {
    (gpu.device_pool).ok_or_else(|| "the GPU has no pool of device memory".into())
}

/// Allocates as LLVM's runtime does: from the pool, and open to each GPU that can reach it.
pub(super) fn allocate(topology: &Topology, gpu: &GpuInfo, size: usize) -> Result<Pointer, String> {
    let pool = device_pool(gpu)?;
    let agents = topology.gpus.iter().map(|gpu| gpu.agent);
    let peers: Vec<_> = agents
        .filter(|&agent| topology::can_reach(agent, pool))
        .collect();
    let mut block = ptr::null_mut();
    // SAFETY: these are the C signatures, and `peers` holds as many agents as is said.
    unsafe {
        call!(hsa_amd_memory_pool_allocate(
            pool => Handle, size => usize, 0 => u32, &mut block => &mut Pointer
        ))?;
        call!(hsa_amd_agents_allow_access(
            peers.len() as u32 => u32, peers.as_ptr() => *const Handle,
            ptr::null() => *const u32, block => Pointer,
        ))?;
    }
    Ok(block)
}
