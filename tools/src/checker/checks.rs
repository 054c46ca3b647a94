//! What counts as a mistake, and what to say about it.

use super::finding::{self, Finding};
use super::ledger::{Fate, LedgerEntry, Origin};
use super::races::{self, Operation};
use super::{edges, maps, queries, state};
use crate::report::stack;
use omp_interop::base::ids::{Address, OmpDevice, Place, Runtime};
use omp_interop::hip::operand::{Operand, Role, any};
use omp_interop::loader;
use omp_interop::openmp::ffi;
use omphip_common::report::{Frame, Kind};
use std::cell::Cell;

pub const PASS_THE_DEVICE_ADDRESS: &str =
    "pass the device address, from use_device_ptr, use_device_addr or omp_get_mapped_ptr";

thread_local! {
    /// The latest HIP call on this thread, and its blocks, for an adoption that then fails.
    static LATEST_CALL: Cell<(&'static str, [Address; 2])> =
        const { Cell::new(("", [Address::NULL; 2])) };
}

pub fn hip_call(call: &'static str, operands: &[Operand]) {
    let address = |index: usize| operands.get(index).map_or(Address::NULL, |o| o.address);
    LATEST_CALL.set((call, [address(0), address(1)]));
    for operand in operands {
        if operand.extent() > 0 {
            access(call, operand);
        }
        on_hidden_gpu(call, operand.address);
    }
}

pub fn omp_copy(
    call: &'static str,
    runtime: Runtime,
    sides: [(Address, OmpDevice); 2],
    extent: usize,
) {
    let (gpus, host) = (queries::devices_in_use(), ffi::device_count(runtime));
    for (address, device) in sides.into_iter().filter(|_| extent > 0) {
        let role = match gpus.iter().any(|&(_, gpu)| gpu == device) {
            true => Role::Device,
            false => Role::Any,
        };
        access(
            call,
            &Operand {
                role,
                ..any(address, extent)
            },
        );
        let in_vram =
            || record_at(address, true).filter(|it| it.freed.is_none() && it.place != Place::Host);
        if let Some(block) = [-1, host].contains(&device.0).then(in_vram).flatten() {
            let message = format!(
                "{call} is told that {address} is the host's, and it is on {}",
                block.place
            );
            let cure = "give the number of the block's device; the CPU may not reach it, and does not wait for the GPU";
            report(Kind::WrongDevice, call, message, cure, Some(block));
        }
    }
}

/// The record of the block at an address, brought up to date if its memory has a new use.
fn record_at(address: Address, must_be_device: bool) -> Option<LedgerEntry> {
    let record = state::with(|state| state.ledger.find(address).cloned())?;
    let is_current = match (&record.freed, &record.origin) {
        (Some(_), _) => queries::is_still_free(&record, address, must_be_device),
        (None, Origin::Placeholder(_)) => loader::at(address.0, |_| ()).is_some(),
        (None, _) => true,
    };
    match is_current {
        true => Some(record),
        false => state::with(|state| state.ledger.supersede(&record).cloned()),
    }
}

/// The same for ROCr's hooks, in which a runtime holds locks and LLVM's cache cannot be searched.
/// A block that may have left that cache unseen counts as a map's.
pub fn record_in_hook(address: Address) -> Option<LedgerEntry> {
    let record = state::with(|state| state.ledger.find(address).cloned())?;
    match record.may_be_reused_unseen() {
        true => Some(LedgerEntry {
            runtime: record.runtime,
            ..LedgerEntry::new(
                record.base,
                record.size,
                Origin::Runtime,
                record.place,
                None,
            )
        }),
        false => record_at(address, true),
    }
}

/// Checks that the operand's bytes lie in a live block, if they are in any.
pub fn access(call: &'static str, operand: &Operand) {
    access_with(call, operand, record_at);
}

/// The same in ROCr's hooks.
pub fn access_in_hook(call: &'static str, operand: &Operand) {
    access_with(call, operand, |address, _| record_in_hook(address));
}

fn access_with(
    call: &'static str,
    operand: &Operand,
    record_at: fn(Address, bool) -> Option<LedgerEntry>,
) {
    let must_be_device = operand.role == Role::Device;
    let fits = |block: &LedgerEntry| {
        block.freed.is_none() && operand.address.0.saturating_add(operand.extent()) <= block.end().0
    };
    if state::with(|state| state.ledger.find_live(operand.address).is_some_and(fits)) {
        return;
    }
    let Some(record) = record_at(operand.address, must_be_device) else {
        if must_be_device {
            host_copy(call, operand.address);
        }
        return;
    };
    let offset = operand.address.0 - record.base.0;
    if matches!(record.origin, Origin::Placeholder(_)) {
        if must_be_device {
            placeholder(call, record);
        }
    } else if record.freed.is_some() {
        let message = format!("{call} uses a block that has been freed");
        let cure = "free or unmap the block after its last use";
        report(Kind::UseAfterFree, call, message, cure, Some(record));
    } else if offset.saturating_add(operand.extent()) > record.size {
        let excess = offset.saturating_add(operand.extent()) - record.size;
        let (extent, plural) = (operand.extent(), if excess == 1 { "" } else { "s" });
        let message = format!(
            "{call} goes {excess} byte{plural} past the end of a block (offset {offset}, length {extent})"
        );
        edges::excuse(record.base);
        let cure = "pass a size in bytes that fits the block, or allocate or map more";
        report(Kind::OutOfBounds, call, message, cure, Some(record));
    }
}

fn host_copy(call: &'static str, address: Address) {
    if address.is_null() {
        return maps::null_pointer(call);
    }
    // The GPU can work on pinned memory, so a call on the host copy may be meant.
    if queries::is_known_to_rocr(address) {
        return;
    }
    if let Some(copy) = queries::device_copy_of(address) {
        let message =
            format!("{call} needs device memory, but {address} is the host copy of mapped data");
        let cure = PASS_THE_DEVICE_ADDRESS;
        report(
            Kind::HostAddress,
            call,
            message,
            cure,
            record_at(copy, true),
        );
    }
}

fn placeholder(call: &'static str, record: LedgerEntry) {
    let message = format!(
        "{call} needs device memory, but was given the host's placeholder of a __device__ or \
         __constant__ variable"
    );
    let cure = "pass the address from hipGetSymbolAddress, or use hipMemcpyToSymbol";
    report(Kind::HostAddress, call, message, cure, Some(record));
}

pub fn hidden_gpu(gpu: Place) {
    let is_news = state::with(|state| {
        let is_news = !state.hidden_gpus.contains(&gpu);
        state.hidden_gpus.extend(is_news.then_some(gpu));
        is_news
    });
    if is_news {
        let (call, addresses) = LATEST_CALL.take();
        for address in addresses {
            on_hidden_gpu(call, address);
        }
    }
}

fn on_hidden_gpu(call: &'static str, address: Address) {
    let found = state::with(|state| {
        let is_hidden = |block: &&LedgerEntry| {
            block.freed.is_none() && state.hidden_gpus.contains(&block.place)
        };
        state.ledger.find(address).filter(is_hidden).cloned()
    });
    if found.is_some() {
        let message = format!("{call} is given a block on a GPU that HIP cannot see");
        let cure = "choose GPUs with ROCR_VISIBLE_DEVICES, which both runtimes obey, \
                    not with HIP_VISIBLE_DEVICES";
        report(Kind::WrongDevice, call, message, cure, found);
    }
}

pub fn hip_free(call: &'static str, address: Address) {
    let Some(record) = record_at(address, true) else {
        return if !address.is_null() {
            host_copy(call, address)
        } else {
            Default::default()
        };
    };
    let cure = match record.origin {
        Origin::Placeholder(_) => return placeholder(call, record),
        _ if record.freed.is_some() => return double_free(call, record),
        Origin::Hip => return races::hip_free(call, &record),
        Origin::Routine(routine, _) => format!("free it with {}", routine.names().1),
        Origin::Runtime => "leave it to OpenMP: end the map, or call omp_free".into(),
        Origin::Global => "do not free a declare target variable".into(),
    };
    let message = format!("{call} is given memory that OpenMP owns");
    report(Kind::MismatchedFree, call, message, &cure, Some(record));
}

/// Tells whether the free is sound.
pub fn omp_free(call: &'static str, address: Address, device: Option<OmpDevice>) -> bool {
    let Some(record) = record_at(address, true) else {
        return true;
    };
    let mismatched = |what: &str, cure: &str| {
        let message = format!("{call} is given {what}");
        report(
            Kind::MismatchedFree,
            call,
            message,
            cure,
            Some(record.clone()),
        );
    };
    let free = |fate| {
        let at = stack::capture();
        state::with(|state| state.ledger.free(address, at, fate));
    };
    match record.origin {
        _ if record.freed.is_some() => double_free(call, record),
        // Its allocation may have passed by the wrappers.
        Origin::Runtime => return true,
        Origin::Hip => mismatched("memory that HIP owns", "free it with hipFree"),
        Origin::Global | Origin::Placeholder(_) => mismatched("a variable", "do not free it"),
        Origin::Routine(..) if address != record.base => mismatched(
            "an address inside a block",
            "pass the address that the allocation returned",
        ),
        Origin::Routine(_, own)
            if record.place != Place::Host && device.zip(own).is_some_and(|(a, b)| a != b) =>
        {
            let [given, own] = [device, own].map(|number| number.map_or(0, |n| n.0));
            let message = format!("{call} is given device {given} for a block of device {own}");
            let cure = "free it with the device number that it was allocated with";
            report(Kind::WrongDevice, call, message, cure, Some(record));
            free(Fate::Withheld);
        }
        Origin::Routine(..) => {
            races::openmp_free(&record);
            edges::freeing(address, record.runtime == Some(Runtime::LLVM));
            free(Fate::Cached);
            return true;
        }
    }
    false
}

fn double_free(call: &'static str, record: LedgerEntry) {
    let message = format!("{call} is given a block that has been freed already");
    let cure = "free each block once";
    report(Kind::DoubleFree, call, message, cure, Some(record));
}

/// One finding for each place that allocated blocks which are still there at exit.
pub fn leaks() {
    let mut sites: Vec<(LedgerEntry, u64, usize)> = Vec::new();
    state::with(|state| {
        fn site(record: &LedgerEntry) -> Option<&Frame> {
            record.allocated_at.as_ref()?.frames.first()
        }
        for record in state.ledger.unfreed() {
            match sites
                .iter_mut()
                .find(|(first, ..)| site(first) == site(record))
            {
                Some((_, count, bytes)) => (*count, *bytes) = (*count + 1, *bytes + record.size),
                None => sites.push((record.clone(), 1, record.size)),
            }
        }
    });
    for (record, count, bytes) in sites {
        let Origin::Routine(routine, _) = record.origin else {
            continue;
        };
        let (call, freeing) = routine.names();
        finding::submit(Finding {
            kind: Kind::Leak,
            count,
            call,
            message: match count {
                1 => format!("a block from {call} was never freed"),
                _ => format!("{count} blocks from {call}, {bytes} bytes in all, were never freed"),
            },
            cure: format!("call {freeing} before the program ends"),
            block: Some(record),
            called_at: None,
            facts: Vec::new(),
            other_side: None,
        });
    }
}

fn report(kind: Kind, call: &'static str, message: String, cure: &str, block: Option<LedgerEntry>) {
    Operation::here(call).report(kind, message, cure, block);
}
