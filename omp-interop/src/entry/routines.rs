//! What the wrappers of OpenMP's routines tell the shim, because ROCr cannot: which blocks the
//! program itself holds, and OpenMP's device numbers.

use super::{constructs, guard};
use crate::base::ids::{Address, OmpDevice, Runtime};
use crate::blocks::REGISTRY;
use crate::engine::{self, eager, status};
use crate::events::{self, Event};
use crate::openmp::{Routine, numbers};
use std::cell::Cell;

/// After an allocation routine has returned `address`.
#[inline]
pub fn allocated(
    runtime: Runtime,
    routine: Routine,
    address: Address,
    size: usize,
    device: Option<OmpDevice>,
) {
    guard::caught(|| REGISTRY.set_allocated_by(address, routine as u8));
    let is_on_new_device = routine == Routine::Target
        && device.is_some_and(|device| !numbers::is_known(runtime, device));
    if is_on_new_device || routine == Routine::LlvmHost || engine::follows_blocks() {
        rarely_allocated(runtime, routine, address, size, device);
    }
}

/// Keeps rare work out of the wrappers, which LLVM's cached allocations would feel.
#[cold]
#[inline(never)]
fn rarely_allocated(
    runtime: Runtime,
    routine: Routine,
    address: Address,
    size: usize,
    device: Option<OmpDevice>,
) {
    guard::own_work(|| {
        match (routine, device.filter(|_| !address.is_null())) {
            (Routine::LlvmHost, Some(device)) => drop(numbers::PINNED.insert(address, device)),
            (Routine::Target, Some(device)) if !numbers::is_known(runtime, device) => {
                numbers::learn(runtime, device, address);
                status::audit();
            }
            _ => {}
        }
        events::tell(Event::RoutineAllocated {
            routine,
            address,
            size,
            device,
        });
        // A block from LLVM's cache reaches no hook.
        eager::adopt_new(Some(address));
    });
}

/// Before a freeing routine. Tells whether to call it.
#[inline]
pub fn freeing(
    runtime: Runtime,
    routine: Routine,
    address: Address,
    device: Option<OmpDevice>,
) -> bool {
    #[cold]
    fn is_refused(routine: Routine, address: Address, device: Option<OmpDevice>) -> bool {
        let is_refused = &Cell::new(false);
        guard::own_work(|| {
            events::tell(Event::RoutineFrees {
                routine,
                address,
                device,
                is_refused,
            })
        });
        is_refused.get()
    }
    constructs::before(runtime, device.filter(|_| routine == Routine::Target));
    if events::are_followed() && is_refused(routine, address, device) {
        return false;
    }
    guard::caught(|| REGISTRY.set_allocated_by(address, 0));
    if routine == Routine::LlvmHost {
        guard::own_work(|| numbers::PINNED.remove(&address));
    }
    true
}
