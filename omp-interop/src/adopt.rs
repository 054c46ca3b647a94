//! Adoption: HIP is asked to allocate, and when it asks ROCr for the memory, the hook hands it
//! OpenMP's block. HIP then has a record of its own making around that block.

use crate::blocks::{Block, Event, INDEX, Mark, REGISTRY, Stage};
use crate::diag::{guarded, say_once};
use crate::hip::{self, Status, Visit, devices, ffi};
use crate::ids::{Address, HipDevice, Place};
use crate::settings::{self, Adopt};
use crate::{process, rocr, watch};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What the allocation hook is to do with this thread's next request.
#[derive(Clone, Copy)]
enum Offer {
    Nothing,
    Block {
        base: Address,
        size: usize,
        place: Place,
    },
    /// Only note where the request goes.
    Probe(Option<Place>),
}

thread_local! {
    static OFFER: Cell<Offer> = const { Cell::new(Offer::Nothing) };
}

/// For the allocation hook: the block to hand out instead of new memory.
#[inline]
pub fn take_offer(wanted_place: Place, wanted_size: usize) -> Option<Address> {
    match OFFER.get() {
        Offer::Block { base, size, place } if (place, size) == (wanted_place, wanted_size) => {
            OFFER.set(Offer::Nothing);
            REGISTRY.apply(base, Event::HandOver).map(|_| base)
        }
        Offer::Probe(_) => {
            OFFER.set(Offer::Probe(Some(wanted_place)));
            None
        }
        _ => None,
    }
}

/// Where `device` allocates. The page that this takes is kept, because freeing waits for the
/// device.
pub fn probe(visit: &Visit, device: HipDevice) -> Option<Place> {
    visit.go_to(device).ok()?;
    let mut page = Address::NULL;
    OFFER.set(Offer::Probe(None));
    // SAFETY: the result has a place.
    unsafe { ffi::hipExtMallocWithFlags(&raw mut page, 1, 0) };
    match OFFER.replace(Offer::Nothing) {
        Offer::Probe(place) => place,
        _ => None,
    }
}

/// Adopts the block that holds `address`, if it needs it, and tells whether HIP now knows it.
pub fn adopt(address: Address) -> bool {
    if process::is_forked() || INDEX.is_settled(address, true) {
        return false;
    }
    let mut mark = REGISTRY.mark(address);
    if mark == Some(Mark::Unadopted) && is_possible() {
        // HIP starts before the claim: its start-up takes the loader's lock, which a thread
        // that waits for the claim may hold.
        let visit = Visit::begin();
        if let Some(block) = REGISTRY.claim(address) {
            let attempt = || {
                make_record(
                    visit.as_ref().map_err(|&error| Failure::Hip(error))?,
                    &block,
                )
            };
            finish(
                &block,
                guarded(attempt).unwrap_or(Err(Failure::Hip(Status::UNKNOWN))),
            );
        }
        mark = REGISTRY.mark(address);
    }
    mark == Some(Mark::Adopted)
}

fn is_possible() -> bool {
    !process::is_forked() && hip::version().is_some_and(hip::Version::is_known)
}

enum Failure {
    HiddenGpu,
    Hip(Status),
    /// HIP allocated memory of its own: it asked for another size, or from another GPU.
    NotTaken,
}

fn make_record(visit: &Visit, block: &Block) -> Result<(), Failure> {
    let &Block {
        base, size, place, ..
    } = block;
    if let Place::Gpu(gpu) = place {
        let device = devices::find(visit, gpu).ok_or(Failure::HiddenGpu)?;
        visit.go_to(device).map_err(Failure::Hip)?;
    }
    let mut given = Address::NULL;
    OFFER.set(Offer::Block { base, size, place });
    // SAFETY: the result has a place.
    let status = unsafe {
        match place {
            Place::Gpu(_) => ffi::hipExtMallocWithFlags(&raw mut given, size, 0),
            Place::Host => ffi::hipHostMalloc(&raw mut given, size, 0),
        }
    };
    OFFER.set(Offer::Nothing);
    status.ok().map_err(Failure::Hip)?;
    if given != base {
        // SAFETY: HIP has just allocated it, and nothing else knows of it.
        unsafe { ffi::hipFree(given) };
        return Err(Failure::NotTaken);
    }
    Ok(())
}

fn finish(block: &Block, result: Result<(), Failure>) {
    let event = if result.is_ok() {
        Event::Recorded
    } else {
        Event::Failed
    };
    let settled = REGISTRY.apply(block.base, event);
    let consequence = "HIP treats such memory as it does without omphip";
    match result {
        Ok(()) => {
            log::info!("adopted {block}");
            if watch::on() {
                watch::block_adopted(block);
            }
        }
        Err(Failure::HiddenGpu | Failure::Hip(Status::NO_DEVICE)) => {
            say_once!(
                "{block} is on a GPU that HIP cannot see, so {consequence}. Add the GPU to \
                 HIP_VISIBLE_DEVICES, or choose GPUs for both runtimes with ROCR_VISIBLE_DEVICES."
            );
            if watch::on() {
                watch::hidden_gpu(block);
            }
        }
        Err(Failure::Hip(Status::OUT_OF_MEMORY)) => {
            say_once!(
                "cannot adopt {block}: HIP's allocation of its record failed with {}. \
                 {consequence}. If the block is most of the GPU's memory, set \
                 GPU_SINGLE_ALLOC_PERCENT=100.",
                Status::OUT_OF_MEMORY
            );
        }
        Err(Failure::Hip(error)) => {
            say_once!(
                "cannot adopt {block}: HIP's allocation of its record failed with {error}. {consequence}."
            );
        }
        Err(Failure::NotTaken) => {
            say_once!(
                "cannot adopt {block}: HIP asked ROCr for other memory. {consequence}. Please \
                 report this with the output of `omphip doctor --json`."
            );
        }
    }
    // OpenMP may have freed it meanwhile.
    settled.as_ref().map(rocr::give_back);
}

/// Some blocks were seen before HIP could take them, or have lost their records.
static BACKLOG: AtomicBool = AtomicBool::new(false);

/// Under `OMPHIP_ADOPT=eager`, adopts a new block, and any that had to wait for HIP.
pub fn eagerly(new: Option<Address>) {
    if settings::get().adopt != Adopt::Eager || process::is_exiting() {
        return;
    }
    guarded(|| {
        if !is_possible() || Visit::would_lose_last_error() {
            BACKLOG.store(true, Relaxed);
            return;
        }
        if BACKLOG.swap(false, Relaxed) {
            adopt_all();
        }
        new.map(adopt);
    });
}

/// Under `OMPHIP_ADOPT=eager`, replaces the records that HIP has dropped.
pub fn eagerly_again() {
    BACKLOG.store(true, Relaxed);
    eagerly(None);
}

fn adopt_all() {
    for block in REGISTRY.select(|block| block.life.stage == Stage::Seen) {
        adopt(block.base);
    }
}
