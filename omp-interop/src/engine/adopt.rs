//! Adoption: HIP is asked to allocate, and when it asks ROCr for the memory, the hook hands it
//! OpenMP's block. HIP then has a record of its own making around that block.

use super::park;
use super::runtimes::{self, Engine, Runtimes, engine};
use crate::base::fork_local::lock;
use crate::base::ids::Address;
use crate::base::messages::say_once;
use crate::base::thread::{self, Offer, Request};
use crate::blocks::registry::Registry;
use crate::blocks::{Block, Change, INDEX, Mark, REGISTRY, Stage};
use crate::events::{self, Event};
use crate::hip::{self, HipScope, Status, Stream};
use crate::rocr;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// For the allocation hook: the block to hand HIP instead of new memory.
#[inline]
pub fn take_offer<const ROOT: usize>(
    registry: &Registry<ROOT>,
    request: Request,
) -> Option<Address> {
    thread::with(|thread| match thread.offer.get() {
        Offer::Block(expected, base) if expected == request => {
            thread.offer.set(Offer::Nothing);
            registry.apply(base, Change::HandOver).map(|_| base)
        }
        Offer::Probe(_) => {
            thread.offer.set(Offer::Probe(Some(request.place)));
            None
        }
        _ => None,
    })
}

/// Adopts the block that holds `address`, if it needs it. Gives the block's mark afterwards, or
/// `None` for memory that is not OpenMP's. `stream` is that of the program's call, if it has one.
pub fn adopt(address: Address, stream: Option<Stream>) -> Option<Mark> {
    if INDEX.needs_no_work(address, true) {
        return None;
    }
    let mark = REGISTRY.mark(address);
    if mark != Some(Mark::Unadopted) || !hip::version().is_some_and(hip::Version::is_known) {
        return mark;
    }
    // HIP starts before the claim: its start-up takes the loader's lock, which a thread that waits
    // for the claim may hold.
    let attempt = match HipScope::begin() {
        Ok(scope) => engine(&scope).adopt(address, stream),
        Err(status) => REGISTRY.claim(address).map(|block| {
            if let Some(a) = REGISTRY.apply(block.base, Change::Failed) {
                runtimes::give_back(a)
            }
            (block, Err(Failure::Hip(status)))
        }),
    };
    match attempt {
        Some((block, Ok(()))) => {
            log::info!("adopted {block}");
            rocr::observers::after_adoption(&block);
            events::tell(Event::BlockAdopted(&block));
            // OpenMP may have freed the block meanwhile.
            if block.life.stage == Stage::Parked {
                park::after_free(&block);
            }
        }
        Some((block, Err(failure))) => explain(&block, failure),
        None => {}
    }
    REGISTRY.mark(address)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    HiddenGpu,
    /// Pinned memory in a process whose GPUs are not all peers. It works without a record.
    NoPeers,
    Hip(Status),
    /// HIP allocated memory of its own: it asked for another size, or from another GPU.
    NotTaken,
}

impl<R: Runtimes, const ROOT: usize> Engine<'_, R, ROOT> {
    /// Gives the block as the attempt has left it, and the result. `None` if it needs no record.
    pub fn adopt(
        &self,
        address: Address,
        stream: Option<Stream>,
    ) -> Option<(Block, Result<(), Failure>)> {
        let block = self.registry.claim(address)?;
        // The claim must end after a panic too, because other threads wait for that.
        let attempt = AssertUnwindSafe(|| self.make_record(&block, stream));
        let result = catch_unwind(attempt).unwrap_or(Err(Failure::Hip(Status::UNKNOWN)));
        let change = match result {
            Ok(()) => Change::Recorded,
            Err(Failure::Hip(Status::CAPTURE_UNSUPPORTED)) => Change::Postponed,
            Err(_) => Change::Failed,
        };
        let outcome = self.registry.apply(block.base, change)?;
        let block = *outcome;
        self.runtimes.give_back(outcome);
        Some((block, result))
    }

    fn make_record(&self, block: &Block, stream: Option<Stream>) -> Result<(), Failure> {
        let ((device, place), size) = (self.runtimes.home_of(block.place)?, block.size);
        let offer = Offer::Block(Request { place, size }, block.base);
        let allocate = || lock(self.records).allocate(self.runtimes, device, size, stream);
        let given =
            thread::setting(|thread| &thread.offer, offer, allocate).map_err(Failure::Hip)?;
        if given != block.base {
            self.discard(given, device);
            return Err(Failure::NotTaken);
        }
        Ok(())
    }
}

fn explain(block: &Block, failure: Failure) {
    let consequence = "HIP treats such memory as it does without omphip";
    match failure {
        Failure::NoPeers | Failure::Hip(Status::CAPTURE_UNSUPPORTED) => {
            log::info!("{block} cannot have a record now, so {consequence}");
        }
        Failure::HiddenGpu | Failure::Hip(Status::NO_DEVICE) => {
            say_once!(
                "{block} is on a GPU that HIP cannot see, so {consequence}. Add the GPU to \
                 HIP_VISIBLE_DEVICES, or choose GPUs for both runtimes with ROCR_VISIBLE_DEVICES."
            );
            events::tell(Event::BlockHidden(block));
        }
        Failure::Hip(Status::OUT_OF_MEMORY) => say_once!(
            "cannot adopt {block}: HIP's allocation of its record failed with hipErrorOutOfMemory. \
             {consequence}. If the block is most of the GPU's memory, set GPU_SINGLE_ALLOC_PERCENT=100."
        ),
        Failure::Hip(error) => say_once!(
            "cannot adopt {block}: HIP's allocation of its record failed with {error}. {consequence}."
        ),
        Failure::NotTaken => say_once!(
            "cannot adopt {block}: HIP asked ROCr for other memory. {consequence}. Please report \
             this with the output of `omphip doctor --json`."
        ),
    }
}
