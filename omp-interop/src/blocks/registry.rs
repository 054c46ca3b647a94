//! Every block that OpenMP owns, behind one lock.
//!
//! The lock is never held across a call into a runtime or the loader.

use super::block::{Block, Mark, Source};
use super::index::Index;
use super::life::{Event, Stage};
use super::pages::{PageSet, Spare};
use super::parked::Parked;
use super::records::Records;
use super::sync::{Condvar, Mutex, MutexGuard, lock};
use crate::ids::{Address, Place};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

/// What the lock guards.
pub struct State {
    records: Records,
    parked: Parked,
    spare: Spare,
    waiters: usize,
}

impl State {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            records: Records::new(),
            parked: Parked::new(),
            spare: Spare::NONE,
            waiters: 0,
        }
    }
}

pub struct Registry<const ROOT: usize> {
    index: &'static Index<ROOT>,
    state: Mutex<State>,
    adoption_ended: Condvar,
}

impl<const ROOT: usize> Registry<ROOT> {
    /// `index` is empty, and written by this registry alone.
    pub const fn new(
        index: &'static Index<ROOT>,
        state: Mutex<State>,
        adoption_ended: Condvar,
    ) -> Self {
        Self {
            index,
            state,
            adoption_ended,
        }
    }

    /// Records a new block, unless it is empty, out of the index's reach, or a second name for
    /// a variable.
    #[inline(always)]
    pub fn add(&self, block: Block) -> bool {
        let end = block.base.0.saturating_add(block.size);
        if block.size == 0 || block.base.is_null() || end > PageSet::<ROOT>::END {
            return false;
        }
        let state = &mut *lock(&self.state);
        if block.is_global() && state.records.touching(block.base.0..end).next().is_some() {
            return false;
        }
        self.index.in_use.store(1, Relaxed);
        self.index.set_has_young(true);
        if !state.records.add_young(&block) || block.is_global() {
            self.age(state);
        }
        true
    }

    /// The short way to free an allocation that HIP does not hold: forgets it. Tells whether a
    /// block starts at `base` afterwards.
    #[inline]
    pub fn forget_if_unused(&self, base: Address) -> bool {
        if !self.is_in_use() {
            return false;
        }
        let state = &mut *lock(&self.state);
        if state.records.remove_young(base) {
            self.index.set_has_young(state.records.has_young());
        } else if let Some(block) = state.records.remove_unused(base) {
            (self.index).withdraw(&block, &state.records, &mut state.spare);
        } else {
            return state.records.at(base).is_some();
        }
        false
    }

    /// What a wrapper must do about `address`; `None` if it is not OpenMP's.
    pub fn mark(&self, address: Address) -> Option<Mark> {
        let state = self.is_in_use().then(|| self.lock())?;
        let block = state.records.holding(address)?;
        if block.is_global() && block.mark() == Mark::Adopted {
            self.index.note_variable(address);
        }
        Some(block.mark())
    }

    /// Keeps a number with the block at `base`, if there is one.
    #[inline]
    pub fn set_loan(&self, base: Address, loan: u8) {
        if self.is_in_use()
            && let Some(record) = lock(&self.state).records.at(base)
        {
            record.loan = loan;
        }
    }

    pub fn loan(&self, base: Address) -> Option<u8> {
        Some(lock(&self.state).records.at(base)?.loan)
    }

    /// The block that holds `address`.
    pub fn find(&self, address: Address) -> Option<Block> {
        let state = self.is_in_use().then(|| self.lock())?;
        state.records.holding(address)
    }

    /// Gives the calling thread the job of adopting the block that holds `address`, if it needs
    /// doing. If another thread has the job, waits until it has finished.
    pub fn claim(&self, address: Address) -> Option<Block> {
        let mut state = lock(&self.state);
        loop {
            self.age(&mut state);
            let block = state.records.holding(address)?;
            if !matches!(block.life.stage, Stage::Adopting | Stage::Orphaned) {
                return self.advance(&mut state, block.base, Event::Claim);
            }
            state.waiters += 1;
            let woken = self.adoption_ended.wait(state);
            state = woken.unwrap_or_else(PoisonError::into_inner);
            state.waiters -= 1;
        }
    }

    /// Applies `event` to the block that starts at `base`, and gives the block as it is then.
    /// A block whose life is over is forgotten, and the caller gives its memory back.
    pub fn apply(&self, base: Address, event: Event) -> Option<Block> {
        self.advance(&mut self.lock(), base, event)
    }

    /// Takes the block of this size that was parked last, so that freeing and allocating again
    /// gives the same address.
    pub fn reuse(&self, source: Source, size: usize) -> Option<Block> {
        let mut state = lock(&self.state);
        let base = state.parked.latest(source, size)?;
        self.advance(&mut state, base, Event::Reuse)
    }

    pub fn parked_bytes(&self, place: Place) -> usize {
        lock(&self.state).parked.bytes(place)
    }

    #[inline]
    pub fn has_parked(&self) -> bool {
        self.index.parked.load(Relaxed) != 0
    }

    pub fn parked(&self) -> Vec<Block> {
        let state = lock(&self.state);
        let blocks = state.parked.bases().map(|base| state.records.holding(base));
        blocks.flatten().collect()
    }

    /// Looks at every block, so it is for rare events.
    pub fn select(&self, wanted: impl Fn(&Block) -> bool) -> Vec<Block> {
        self.lock().records.all().filter(wanted).collect()
    }

    /// Forgets everything, for when ROCr has shut down and taken the memory with it.
    pub fn clear(&self) {
        let state = &mut *self.lock();
        for block in std::mem::replace(&mut state.records, Records::new()).all() {
            (self.index).withdraw(&block, &state.records, &mut state.spare);
        }
        state.parked = Parked::new();
        self.index.parked.store(0, Relaxed);
    }

    /// In a child of `fork`, which has no GPU and may have inherited the lock held.
    pub fn abandon(&self) {
        self.index.in_use.store(0, Relaxed);
    }

    /// If not, questions about an address take no lock. That also keeps it free in a process
    /// that has not started ROCr, where nothing watches for `fork`.
    #[inline]
    fn is_in_use(&self) -> bool {
        self.index.in_use.load(Relaxed) != 0
    }

    /// The state, with no block young.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        self.age(&mut state);
        state
    }

    #[inline(never)]
    fn age(&self, state: &mut State) {
        if state.records.has_young() {
            (state.records).age(|block| self.index.enter(block, &mut state.spare));
            self.index.set_has_young(false);
        }
    }

    /// The one place where a life changes, with all that follows from it.
    fn advance(&self, state: &mut State, base: Address, event: Event) -> Option<Block> {
        let record = state.records.at(base)?;
        let old = record.block(base);
        record.life = old.life.after(event)?;
        let new = record.block(base);

        let is_parked = new.life.stage == Stage::Parked;
        if is_parked != (old.life.stage == Stage::Parked) {
            if is_parked {
                record.parked_at = state.parked.insert(&new);
            } else {
                state.parked.remove(&new, record.parked_at);
            }
            (self.index.parked).store(state.parked.bases().len() as u64, Relaxed);
        }
        if new.life.is_over() {
            state.records.remove(base);
        }
        if old.mark() != new.mark() {
            // In this order, a reader finds the block in one set or both while it is adopted.
            self.index.enter(&new, &mut state.spare);
            (self.index).withdraw(&old, &state.records, &mut state.spare);
        }
        // Notifying is a system call, even with nobody to wake.
        if state.waiters > 0 && matches!(event, Event::Recorded | Event::Failed) {
            self.adoption_ended.notify_all();
        }
        Some(new)
    }
}
