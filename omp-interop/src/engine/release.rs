//! Releasing freed blocks: HIP's record is removed, and the memory goes back to ROCr.

use super::graphs;
use super::records::Records;
use super::runtimes::{Engine, Runtimes};
use crate::base::fork_local::lock;
use crate::base::ids::{Address, HipDevice, Place};
use crate::base::messages::say_once;
use crate::blocks::{Block, Change, Stage, returns};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A barrier takes microseconds, unless the program has so many streams of the lowest priority that
/// one shares our hardware queue. After this many polls the release is left to end by itself.
const SPINS: u32 = 500;
const NAPS: u32 = 250;
const NAP: Duration = Duration::from_micros(200);

/// The parked blocks that are to go.
pub type Due = BTreeMap<Place, BTreeSet<Address>>;

impl<R: Runtimes, const ROOT: usize> Engine<'_, R, ROOT> {
    /// One attempt at all that is due, and at any release that had to be left. What HIP does not
    /// allow now stays in `due`. Tells whether nothing is left.
    pub fn release(&self, due: &mut Due) -> bool {
        let mut is_stalled = !self.finish(&mut lock(self.records), 0);
        let is_forbidden = |place| {
            (self.runtimes.recording(place)).is_some_and(|it| self.runtimes.forbids_frees(it))
        };
        due.retain(|&place, bases| {
            while !is_stalled
                && !bases.is_empty()
                && !is_forbidden(place)
                && let Some(base) = bases.pop_first()
            {
                let parked = self.in_stage(base, Stage::Parked);
                is_stalled = parked.is_some_and(|block| !self.remove(&block, Change::Release));
            }
            !bases.is_empty()
        });
        !is_stalled && due.is_empty()
    }

    /// Removes HIP's record of `block`, if `change` applies to it. False if that has to be left.
    pub(super) fn remove(&self, block: &Block, change: Change) -> bool {
        let was_announced = self.runtimes.announce_free(block.base);
        let mut records = lock(self.records);
        // A wrapper that reaches HIP past the shim has freed the record itself.
        if was_announced {
            records.trim(self.runtimes);
        }
        if !self.finish(&mut records, 0) {
            return false;
        }
        if let Some(device) = self.runtimes.recording(block.place)
            && self.registry.apply(block.base, change).is_some()
        {
            graphs::note_released(block);
            records.begin_removal(block.base, device);
        }
        self.finish(&mut records, SPINS + NAPS)
    }

    /// Frees an allocation of a pool's that is no block of OpenMP's.
    pub(super) fn discard(&self, base: Address, device: HipDevice) {
        let mut records = lock(self.records);
        if self.finish(&mut records, SPINS + NAPS) {
            records.begin_removal(base, device);
            self.finish(&mut records, SPINS + NAPS);
        }
    }

    /// Polls for the removal that is under way, if there is one.
    pub(super) fn hasten(&self) {
        self.finish(&mut lock(self.records), SPINS + NAPS);
    }

    /// Tells whether no removal is left after at most this many more polls.
    fn finish(&self, records: &mut Records<R::Pool>, polls: u32) -> bool {
        let Some(base) = records.in_removal() else {
            return true;
        };
        for poll in 0..=polls {
            match records.advance_removal(self.runtimes) {
                Ok(false) if poll < SPINS => std::thread::yield_now(),
                Ok(false) => std::thread::sleep(NAP),
                Ok(true) => {
                    self.take_from_hip(base);
                    return true;
                }
                Err(status) => {
                    say_once!("cannot release the block at {base}: {status}. It stays allocated.");
                    return true;
                }
            }
        }
        false
    }

    /// HIP holds on to memory without a record while any command names it, even one that has ended
    /// but that no wait has collected. The memory goes back regardless, as it would without omphip.
    ///
    /// An observer would take HIP's late free for that of the next allocation there. So beside one,
    /// HIP gets the moment that its handler thread needs, and otherwise keeps the memory for now.
    fn take_from_hip(&self, base: Address) {
        let is_safe = !self.runtimes.is_observed();
        for _ in (0..10).take_while(|_| !is_safe && self.in_stage(base, Stage::Releasing).is_some())
        {
            std::thread::sleep(NAP);
        }
        if self.registry.apply(base, Change::Unrecorded).is_some()
            && is_safe
            && let Some(block) = self.registry.apply(base, Change::Disown)
        {
            self.runtimes.give_back(block);
        }
        // HIP may have made its free on a thread of its own.
        returns::wait();
    }

    fn in_stage(&self, base: Address, stage: Stage) -> Option<Block> {
        (self.registry.find(base)).filter(|block| block.life.stage == stage)
    }
}
