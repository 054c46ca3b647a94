//! Questions for the runtimes and the kernel, asked only about a pointer that is suspect already.
//! None goes to HIP, whose last error and arena would show it.

use super::ledger::{Fate, Origin, Record};
use crate::base::ids::{Address, OmpDevice, Place, Runtime};
use crate::blocks::REGISTRY;
use crate::openmp::ffi::{self, Allocation};
use crate::{report, rocr};
use std::cell::Cell;
use std::fs::File;
use std::io::{BufRead, BufReader};

thread_local! {
    /// Whether a runtime has taken a block from outside its cache, on this thread.
    static TOOK_FRESH_BLOCK: Cell<bool> = const { Cell::new(false) };
}

pub fn note_fresh_block() {
    TOOK_FRESH_BLOCK.set(true);
}

/// Whether a freed block's memory has gone to nobody since. Allocations from ROCr's pools replace
/// the record, so only the other ways to get the address again are left to rule out.
pub fn is_still_free(record: &Record, address: Address, must_be_device: bool) -> bool {
    match record.freed.as_ref().map(|freed| freed.fate) {
        None => false,
        Some(Fate::Withheld) => true,
        Some(Fate::Cached) => is_in_llvms_cache(record),
        Some(Fate::Returned) => match REGISTRY.find(address) {
            Some(block) => !block.life.is_live(),
            None => !is_in_use_by_rocr(address) && !is_host_memory(address, must_be_device),
        },
    }
}

/// LLVM hands cached blocks to maps with no call that the shim sees. So this takes blocks of that
/// size out of the cache, until the block turns up or the cache is empty, and puts them all back.
fn is_in_llvms_cache(record: &Record) -> bool {
    let runtime = REGISTRY.find(record.base).map(|block| block.runtime);
    let (Origin::Routine(_, Some(device)), Place::Gpu(_), Some(Runtime::LLVM)) =
        (&record.origin, record.place, runtime)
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
}

/// The same for a freed address. ROCr 5.2 answers for a freed small block with the 2 MiB that it
/// was carved from; an allocation of that size by the program would have replaced the record.
fn is_in_use_by_rocr(address: Address) -> bool {
    const ALLOCATED: u32 = 1;
    rocr::ffi::pointer_info(address)
        .is_some_and(|(info, _)| info.kind != 0 && (info.kind, info.bytes) != (ALLOCATED, 2 << 20))
}

/// Whether the address is now ordinary memory of the process. In doubt it is.
fn is_host_memory(address: Address, must_be_device: bool) -> bool {
    let Ok(maps) = File::open("/proc/self/maps") else {
        return true;
    };
    let judge = |line: Vec<u8>| {
        let line = String::from_utf8_lossy(&line);
        let (start, rest) = line.split_once('-')?;
        let (end, access) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).ok());
        // ROCr keeps the pages of small freed blocks mapped, from the driver's files.
        let is_drivers = line.contains(" /dev/dri/") || line.ends_with(" /dev/kfd");
        let is_shared = access.get(3..4) == Some("s");
        let is_ordinary = access.starts_with('r') && !is_drivers && !(is_shared && must_be_device);
        (start?..end?).contains(&address.0).then_some(is_ordinary)
    };
    let lines = BufReader::new(maps).split(b'\n');
    lines.map_while(Result::ok).find_map(judge).unwrap_or(false)
}

/// The device copy of a mapped host address. With unified memory there is none.
pub fn device_copy_of(address: Address) -> Option<Address> {
    let devices = devices_in_use().into_iter();
    let mut copies = devices.map(|(runtime, device)| ffi::mapped_pointer(runtime, address, device));
    copies.find(|&copy| !copy.is_null() && copy != address)
}

/// The devices that hold blocks. A question about another would start it, or meet a runtime that
/// has ended. Runtimes number GPUs in ROCr's order; the number after the last is the host's.
pub fn devices_in_use() -> Vec<(Runtime, OmpDevice)> {
    let gpus = report::gpus_in_use().into_iter();
    gpus.map(|(runtime, gpu)| (runtime, OmpDevice(gpu.0.into())))
        .filter(|&(runtime, device)| device.0 < ffi::device_count(runtime))
        .collect()
}
