//! Every block that OpenMP owns, behind one lock.
//!
//! The lock is never held across a call into a runtime or the loader. Questions about an address
//! do not take it while the index is unused: before ROCr starts nothing watches for `fork`, and a
//! child could inherit it held.

use super::block::{Block, Mark, Source};
use super::index::{Editor, Index, Tables};
use super::life::{Event, Stage};
use super::pages::PageSet;
use super::parked::Parked;
use super::records::Records;
use super::sync::{AtomicU64, Condvar, Mutex, MutexGuard, lock};
use crate::ids::{Address, Place};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

/// What the lock guards.
pub struct State<const ROOT: usize> {
    records: Records,
    parked: Parked,
    editor: Editor<ROOT>,
    waiters: usize,
}

impl<const ROOT: usize> State<ROOT> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            records: Records::new(),
            parked: Parked::new(),
            editor: Editor::new(),
            waiters: 0,
        }
    }
}

pub struct Registry<const ROOT: usize> {
    index: &'static Index<ROOT>,
    state: Mutex<State<ROOT>>,
    adoption_ended: Condvar,
    /// How many blocks are parked, for those who would rather not take the lock.
    parked: AtomicU64,
}

impl<const ROOT: usize> Registry<ROOT> {
    /// All are as new, and `index` is written by this registry alone.
    pub const fn new(
        index: &'static Index<ROOT>,
        state: Mutex<State<ROOT>>,
        adoption_ended: Condvar,
        parked: AtomicU64,
    ) -> Self {
        Self {
            index,
            state,
            adoption_ended,
            parked,
        }
    }

    /// Gives the index its empty tables, before the first block.
    pub fn start(&self, tables: &'static Tables<ROOT>) {
        lock(&self.state).editor.tables = Some(tables);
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
        self.index.publish(&state.editor, true);
        if !state.records.add_young(&block) || block.is_global() {
            self.age(state);
        }
        true
    }

    /// The short way to free an allocation that HIP does not hold: forgets it. Tells whether a
    /// block starts at `base` afterwards.
    #[inline]
    pub fn forget_if_unused(&self, base: Address) -> bool {
        if !self.index.is_in_use() {
            return false;
        }
        let state = &mut *lock(&self.state);
        if state.records.remove_young(base) {
            self.index.publish(&state.editor, state.records.has_young());
        } else if let Some(block) = state.records.remove_unused(base) {
            state.editor.withdraw(&block, &state.records);
        } else {
            return state.records.at(base).is_some();
        }
        false
    }

    /// What a wrapper must do about `address`; `None` if it is not OpenMP's.
    pub fn mark(&self, address: Address) -> Option<Mark> {
        let state = self.index.is_in_use().then(|| self.lock())?;
        let block = state.records.holding(address)?;
        if block.is_global() && block.mark() == Mark::Adopted {
            state.editor.note_variable(address);
        }
        Some(block.mark())
    }

    /// Keeps a number with the block at `base`, if there is one.
    #[inline]
    pub fn set_loan(&self, base: Address, loan: u8) {
        if self.index.is_in_use()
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
        let state = self.index.is_in_use().then(|| self.lock())?;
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
        self.parked.load(Relaxed) != 0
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
            state.editor.withdraw(&block, &state.records);
        }
        state.parked = Parked::new();
        self.parked.store(0, Relaxed);
    }

    /// The state, with no block young.
    fn lock(&self) -> MutexGuard<'_, State<ROOT>> {
        let mut state = lock(&self.state);
        self.age(&mut state);
        state
    }

    #[inline(never)]
    fn age(&self, state: &mut State<ROOT>) {
        if state.records.has_young() {
            (state.records).age(|block| state.editor.enter(block));
            self.index.publish(&state.editor, false);
        }
    }

    /// The one place where a life changes, with all that follows from it.
    fn advance(&self, state: &mut State<ROOT>, base: Address, event: Event) -> Option<Block> {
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
            self.parked
                .store(state.parked.bases().len() as u64, Relaxed);
        }
        if new.life.is_over() {
            state.records.remove(base);
        }
        if old.mark() != new.mark() {
            // In this order, a reader finds the block in one set or both while it is adopted.
            state.editor.enter(&new);
            state.editor.withdraw(&old, &state.records);
        }
        // Notifying is a system call, even with nobody to wake.
        if state.waiters > 0 && matches!(event, Event::Recorded | Event::Failed) {
            self.adoption_ended.notify_all();
        }
        Some(new)
    }
}
