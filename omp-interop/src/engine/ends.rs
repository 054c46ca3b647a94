//! What each end of a fill or copy is. ROCr is asked, never HIP, which can hang at exit once it has
//! been asked about memory that it does not know.

use super::{devices, pins};
use crate::base::ids::{Address, Place};
use crate::blocks::{Block, INDEX, REGISTRY};
use crate::hip::operand::{Operand, Role};
use crate::hip::past::End;
use crate::rocr::{self, topology::Memory};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One of ROCr's allocations that is not OpenMP's.
#[derive(Clone, Copy)]
struct Met {
    base: usize,
    size: usize,
    is_on_host: bool,
    /// [`FREES`] before ROCr was asked.
    frees: usize,
}

/// How often such memory has been freed.
static FREES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The latest first. To ask ROCr would take a fifth of the time of an enqueue.
    static MET: Cell<[Option<Met>; 4]> = const { Cell::new([None; 4]) };
}

#[inline]
pub fn note_foreign_free() {
    FREES.fetch_add(1, Relaxed);
}

/// `block` is the operand's, if that is adopted.
pub fn examine(operand: Operand, block: Option<Block>) -> End {
    let Some(topology) = rocr::running().map(|rocr| &rocr.topology) else {
        return End::Pageable;
    };
    let (is_called_device, frees) = (operand.role == Role::Device, FREES.load(Relaxed));
    match block.map(|block| block.place) {
        Some(Place::Gpu(gpu)) if topology.has_large_bar(gpu) == Some(false) => End::Unreachable,
        Some(_) => End::Block { is_called_device },
        None => match topology.memory_at(operand.address) {
            Memory::In(place, allocation) => {
                // OpenMP's frees are not counted.
                if let Some((Address(base), size)) = allocation
                    && REGISTRY.find(operand.address).is_none()
                {
                    let is_on_host = place == Place::Host;
                    let [a, b, c, _] = MET.get();
                    MET.set([
                        Some(Met {
                            base,
                            size,
                            is_on_host,
                            frees,
                        }),
                        a,
                        b,
                        c,
                    ]);
                }
                match place {
                    Place::Host => End::Pinned,
                    Place::Gpu(gpu) => End::Device {
                        is_remote: topology.gpus.len() > 1 && !devices::is_current(gpu),
                    },
                }
            }
            Memory::Locked(base) if !pins::may_be_passing(base) => End::Pinned,
            Memory::Locked(_) | Memory::Unknown if is_called_device => End::Map,
            Memory::Locked(_) | Memory::Unknown => End::Pageable,
        },
    }
}

/// For the hot path, with no lock and no call: the end, or one that waits at least as often.
#[inline]
pub fn recall(operand: Operand) -> Option<End> {
    let address = operand.address;
    if !INDEX.needs_no_work(address, true) {
        let is_called_device = operand.role == Role::Device;
        return (INDEX.needs_no_work(address, false)).then_some(End::Block { is_called_device });
    }
    let holds_it = |met: &Met| address.0.wrapping_sub(met.base) < met.size;
    let met = MET.get().into_iter().flatten().find(holds_it)?;
    (met.frees == FREES.load(Relaxed)).then_some(match met.is_on_host {
        true => End::Pinned,
        false => End::Device { is_remote: true },
    })
}
