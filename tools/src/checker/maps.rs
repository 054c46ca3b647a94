//! Mistakes in what the program maps or associates.

use super::kernels::regions;
use super::races::Operation;
use super::{checks, host_heap, state};
use omp_interop::base::ids::{Address, OmpDevice};
use omp_interop::hip::operand::device;
use omphip_common::report::Kind;
use std::cell::Cell;

thread_local! {
    /// The address for which this thread's latest `use_device_ptr` has given null.
    static LOST_POINTER: Cell<Option<Address>> = const { Cell::new(None) };
}

/// LLVM runs a construct on this device, so it can be asked about it.
pub fn note_device(device: OmpDevice) {
    state::with(|state| state.llvm_devices.insert(device));
}

/// A construct names `size` bytes at `host` that have no device copy, through the pointer `base`.
/// Gives their address on the device, if maps are zero-copy.
pub fn mapping(base: Address, host: Address, size: usize) -> Option<Address> {
    check_length("a map", base, host, size);
    state::with(|state| {
        state.mirrors.note_map(host, size);
        state.mirrors.zero_copy_map(host, None).map(|_| host)
    })
}

/// Reports a section that goes past the `malloc` block which starts at `base` or at `host`.
pub fn check_length(call: &'static str, base: Address, host: Address, size: usize) {
    let excess = |start: Address| {
        let offset = host.0.checked_sub(start.0)?;
        let usable = host_heap::size_below(start, offset.checked_add(size)?)
            .filter(|&usable| offset < usable)?;
        Some((offset + size - usable, usable))
    };
    if size > 0
        && let Some((excess, usable)) =
            excess(host).or_else(|| excess(Some(base).filter(|&it| it != host)?))
    {
        let message = format!(
            "{call} of {size} bytes goes {excess} past the end of a host block, to which malloc has given {usable}"
        );
        let pragma = regions::with_current(|current| current.pragma.clone());
        let operation = Operation {
            pragma,
            ..Operation::here(call)
        };
        operation.report(
            Kind::OutOfBounds,
            message,
            "map no more elements than the array has",
            None,
        );
    }
}

/// The program is about to call `omp_target_associate_ptr`.
pub fn associating(on_device: Address, size: usize) {
    checks::access("omp_target_associate_ptr", &device(on_device, size));
}

pub fn note_lost_pointer(address: Option<Address>) {
    LOST_POINTER.set(address);
}

/// A HIP call needs device memory, and is given null.
pub fn null_pointer(call: &'static str) {
    if let Some(address) = LOST_POINTER.take() {
        let message = format!(
            "{call} is given the null pointer that use_device_ptr has made of {address}, which is not mapped"
        );
        let cure = "map the data first, or leave out use_device_ptr for memory that is already the device's";
        let block = state::with(|state| state.ledger.find(address).cloned());
        Operation::here(call).report(Kind::HostAddress, message, cure, block);
    }
}
