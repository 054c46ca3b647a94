//! What each end of a fill or copy is. ROCr is asked, never HIP, which can hang at exit once it has
//! been asked about memory that it does not know.

use super::{devices, pins};
use crate::base::ids::{Address, Place};
use crate::blocks::{Block, INDEX, REGISTRY};
use crate::hip::operand::{Operand, Role};
use crate::hip::past::End;
use crate::rocr::{self, topology::Memory};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How often one of ROCr's allocations that is not OpenMP's has been freed.
static FREES: AtomicU64 = AtomicU64::new(0);

/// What ROCr has said of the pages of such allocations, since to ask it takes a fifth of the time of
/// an enqueue. An entry is a [`tag`], with its lowest bit set for the host's memory.
static MET: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

/// The sizes of a large page and of a small one, as shifts.
const PAGE_SHIFTS: [u32; 2] = [21, 12];

/// The place in [`MET`] of the page at an address, and what names that page until the next free.
#[inline]
fn tag(address: Address, shift: u32, frees: u64) -> (&'static AtomicU64, u64) {
    let page = address.0 >> shift;
    let name = (page as u64) << 2 | u64::from(shift & 1) << 1;
    (&MET[(page ^ page >> 9) % MET.len()], !frees << 38 | name)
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
        None => match pins::memory_at(topology, operand.address) {
            Memory::In(place, allocation) => {
                // OpenMP's frees are not counted.
                if let Some((Address(base), size)) = allocation
                    && REGISTRY.find(operand.address).is_none()
                {
                    let [large, small] = PAGE_SHIFTS;
                    let start = operand.address.0 >> large << large;
                    let fills_it = base <= start && start + (1 << large) <= base + size;
                    let (entry, tag) =
                        tag(operand.address, if fills_it { large } else { small }, frees);
                    entry.store(tag | u64::from(place == Place::Host), Relaxed);
                }
                match place {
                    Place::Host => End::Pinned,
                    Place::Gpu(gpu) => End::Device {
                        is_remote: topology.gpus.len() > 1 && !devices::is_current(gpu),
                    },
                }
            }
            Memory::Locked(_) => End::Pinned,
            Memory::Unknown if is_called_device => End::Map,
            Memory::Unknown => End::Pageable,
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
    let frees = FREES.load(Relaxed);
    let is_on_host = PAGE_SHIFTS.into_iter().find_map(|shift| {
        let (entry, tag) = tag(address, shift, frees);
        let difference = entry.load(Relaxed) ^ tag;
        (difference <= 1).then_some(difference == 1)
    })?;
    Some(match is_on_host {
        true => End::Pinned,
        false => End::Device { is_remote: true },
    })
}
