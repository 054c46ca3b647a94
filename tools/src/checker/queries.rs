//! Questions for the runtimes and the kernel, asked only about a pointer that is in no live block.
//! None goes to HIP, whose last error and arena would show it.

use super::ledger::{Fate, LedgerEntry, Origin};
use super::state;
use crate::report;
use omp_interop::base::ids::{Address, Gpu, OmpDevice, Place, Runtime};
use omp_interop::base::system;
use omp_interop::blocks::REGISTRY;
use omp_interop::engine::pins;
use omp_interop::openmp::ffi::Allocation;
use omp_interop::openmp::{ffi, numbers, ompt};
use omp_interop::rocr;
use procfs_core::FromBufRead;
use procfs_core::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};
use std::cell::Cell;

thread_local! {
    /// Whether a runtime has taken a block from outside its cache, on this thread.
    static TOOK_FRESH_BLOCK: Cell<bool> = const { Cell::new(false) };
}

pub fn note_fresh_block() {
    TOOK_FRESH_BLOCK.set(true);
}

/// Whether a freed block's memory has gone to nobody since. Allocations from ROCr's pools replace
/// the record, so only the other ways to get the address again are left to rule out.
pub fn is_still_free(record: &LedgerEntry, address: Address, must_be_device: bool) -> bool {
    match record.freed.as_ref().map(|freed| freed.fate) {
        None => false,
        Some(Fate::Withheld) => true,
        Some(Fate::Cached) => ompt::reports_blocks() || is_in_llvms_cache(record),
        Some(Fate::Returned) => match REGISTRY.find(address) {
            Some(block) => !block.life.is_live(),
            None => !is_in_use_by_rocr(address) && !is_host_memory(address, must_be_device),
        },
    }
}

/// Without OMPT, LLVM hands cached blocks to maps unseen. So this takes blocks of that size out of
/// the cache, until the block turns up or the cache is empty, and puts them all back. That can leave
/// one more block in the cache, so a large block is taken for reused without asking.
fn is_in_llvms_cache(record: &LedgerEntry) -> bool {
    const LARGEST_SOUGHT: usize = 8 << 10;
    let (Origin::Routine(_, Some(device)), Place::Gpu(_), Some(Runtime::LLVM), ..=LARGEST_SOUGHT) =
        (&record.origin, record.place, record.runtime, record.size)
    else {
        return false;
    };
    TOOK_FRESH_BLOCK.set(false);
    let mut taken = Vec::new();
    while !TOOK_FRESH_BLOCK.get()
        && let Some(block) = Allocation::new(Runtime::LLVM, record.size, *device)
    {
        if block.base() == record.base {
            return true;
        }
        taken.push(block);
    }
    false
}

/// Whether ROCr has allocated, imported or pinned this address.
pub fn is_known_to_rocr(address: Address) -> bool {
    rocr::ffi::pointer_info(address).is_some_and(|(info, _)| info.kind != 0)
        || pins::registered_base(address).is_some()
}

/// The same for a freed address. ROCr 5.2 answers for a freed small block with the 2 MiB that it
/// was carved from; an allocation of that size by the program would have replaced the record.
fn is_in_use_by_rocr(address: Address) -> bool {
    const ALLOCATED: u32 = 1;
    rocr::ffi::pointer_info(address)
        .is_some_and(|(info, _)| info.kind != 0 && (info.kind, info.bytes) != (ALLOCATED, 2 << 20))
}

/// Whether the address is now ordinary memory of the process. In doubt it is.
pub fn is_host_memory(address: Address, must_be_device: bool) -> bool {
    // This comes first, because the buffer for the list could land where a block has just been.
    if !system::is_readable(address) {
        return false;
    }
    let text = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = MemoryMaps::from_buf_read(String::from_utf8_lossy(&text).as_bytes());
    let Some(maps) = maps.ok().filter(|maps| maps.len() > 0) else {
        return true;
    };
    let holds_it = |map: &MemoryMap| (map.address.0..map.address.1).contains(&(address.0 as u64));
    maps.into_iter().find(holds_it).is_some_and(|map| {
        // ROCr keeps the pages of small freed blocks mapped, from the driver's files.
        let is_drivers = matches!(&map.pathname, MMapPath::Path(it) if it.starts_with("/dev/dri") || it.starts_with("/dev/kfd"));
        let is_shared = map.perms.contains(MMPermissions::SHARED);
        map.perms.contains(MMPermissions::READ) && !is_drivers && !(is_shared && must_be_device)
    })
}

/// Whether the address is in host memory that nobody has pinned.
pub fn is_pageable(address: Address) -> bool {
    !system::read_memory(address, 1).is_empty() && !is_known_to_rocr(address)
}

/// Whether the address is in pageable host memory, which a kernel on this GPU reaches only by accident.
pub fn is_unreachable_host_memory(address: Address, gpu: Gpu) -> bool {
    is_pageable(address)
        && agent_of(gpu)
            .is_some_and(|agent| rocr::svm::access(agent, address) != rocr::svm::Access::Open)
        && is_host_memory(address, false)
}

/// Whether ROCr has opened the allocation at this address to the GPU. In doubt it has.
pub fn is_open_to(address: Address, gpu: Gpu) -> bool {
    let granted = rocr::ffi::pointer_info(address).zip(agent_of(gpu));
    granted.is_none_or(|((_, agents), agent)| agents.contains(&agent))
}

fn agent_of(gpu: Gpu) -> Option<rocr::ffi::Handle> {
    Some(rocr::running()?.topology.gpu(gpu)?.agent)
}

/// The device copy of a mapped host address. With unified memory there is none.
pub fn device_copy_of(address: Address) -> Option<Address> {
    let devices = devices_in_use().into_iter();
    let mut copies = devices.map(|(runtime, device)| ffi::mapped_pointer(runtime, address, device));
    copies.find(|&copy| !copy.is_null() && copy != address)
}

/// The devices that hold blocks. A question about another would start it, or meet a runtime that
/// has ended.
pub fn devices_in_use() -> Vec<(Runtime, OmpDevice)> {
    let numbered = |(runtime, gpu)| Some((runtime, numbers::known_number(runtime, gpu)?));
    let in_use = report::gpus_in_use();
    let mut all: Vec<_> = in_use.iter().copied().filter_map(numbered).collect();
    if in_use.iter().any(|&(runtime, _)| runtime == Runtime::LLVM) {
        let used = state::with(|state| state.llvm_devices.clone());
        all.retain(|&(runtime, device)| runtime != Runtime::LLVM || !used.contains(&device));
        all.extend(used.into_iter().map(|device| (Runtime::LLVM, device)));
    }
    all
}
