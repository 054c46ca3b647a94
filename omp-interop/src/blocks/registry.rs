//! Every block that OpenMP owns, behind one lock.
//!
//! The lock is never held across a call into a runtime or the loader. Questions about an address
//! do not take it while the index is unused, which it also is in a child of `fork` that may have
//! inherited the lock held.

use super::block::{Block, Mark, Source};
use super::index::{Editor, Index, Tables, set_of};
use super::life::{Change, Stage};
use super::pages::PageSet;
use super::parked::Parked;
use super::records::Records;
use super::returns::Return;
use super::sync::{AtomicU64, Condvar, Mutex, MutexGuard, lock};
use crate::base::ids::{Address, Place, Runtime};
use std::collections::BTreeMap;
use std::ops::{Deref, Range};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

/// A block as a change has left it. Only the registry makes one, and it cannot be copied, so it
/// is the proof that a block's life is over and that nobody else will give the memory back.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome(Block, Option<Return>);

impl Deref for Outcome {
    type Target = Block;

    fn deref(&self) -> &Block {
        &self.0
    }
}

/// For this many allocations after a wrapper has met young blocks, none is left young. Otherwise
/// a thread that keeps allocating would send every other thread's calls to the lock.
const PROMPT_ALLOCATIONS: u32 = 1024;

/// What the lock guards.
pub struct State<const ROOT: usize> {
    records: Records,
    parked: Parked,
    /// How many frees HIP has yet to make of memory that has gone back to ROCr, by its base.
    late_frees: BTreeMap<Address, u16>,
    editor: Editor<ROOT>,
    waiters: usize,
    /// How many of [`PROMPT_ALLOCATIONS`] are left.
    prompt: u32,
}

impl<const ROOT: usize> State<ROOT> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            records: Records::new(),
            parked: Parked::new(),
            late_frees: BTreeMap::new(),
            editor: Editor::new(),
            waiters: 0,
            prompt: 0,
        }
    }
}

/// Its cache lines are its own, because allocations write them while wrappers read other statics.
#[repr(align(128))]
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
    ///
    /// # Safety
    /// ROCr has given an OpenMP runtime this memory, or no [`Outcome`] of it is given back to ROCr.
    #[inline(always)]
    pub unsafe fn add(&self, block: Block) -> bool {
        let end = block.base.0.saturating_add(block.size);
        if block.size == 0 || block.base.is_null() || end > PageSet::<ROOT>::END {
            return false;
        }
        let state = &mut *lock(&self.state);
        if block.is_global() && state.records.touching(block.base.0..end).next().is_some() {
            return false;
        }
        if state.records.add_young(&block) && !block.is_global() && state.prompt == 0 {
            self.index.publish(&state.editor, true);
        } else {
            state.prompt = state.prompt.saturating_sub(1);
            self.age(state);
        }
        true
    }

    /// The short way to free an allocation that HIP does not hold: forgets it. Tells whether the
    /// free needs a closer look instead.
    #[inline]
    pub fn forget_if_unused(&self, base: Address) -> bool {
        if !self.index.is_in_use() {
            return false;
        }
        let state = &mut *lock(&self.state);
        if !state.late_frees.is_empty() && state.late_frees.contains_key(&base) {
            return true;
        } else if state.records.remove_young(base) {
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
        let state = &mut *self.index.is_in_use().then(|| lock(&self.state))?;
        if state.records.has_young() {
            state.prompt = PROMPT_ALLOCATIONS;
            self.age(state);
        }
        let block = state.records.holding(address)?;
        if block.is_global() && block.mark() == Mark::Adopted {
            state.editor.note_variable(address, &block);
        }
        Some(block.mark())
    }

    /// Notes the routine through which the program holds the block at `base`, if there is one.
    #[inline]
    pub fn set_allocated_by(&self, base: Address, routine: u8) {
        if self.index.is_in_use()
            && let Some(record) = lock(&self.state).records.at(base)
        {
            record.allocated_by = routine;
        }
    }

    pub fn allocated_by(&self, base: Address) -> Option<u8> {
        Some(lock(&self.state).records.at(base)?.allocated_by)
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
                return self
                    .advance(&mut state, block.base, Change::Claim)
                    .map(|claimed| *claimed);
            }
            state.waiters += 1;
            let woken = self.adoption_ended.wait(state);
            state = woken.unwrap_or_else(PoisonError::into_inner);
            state.waiters -= 1;
        }
    }

    /// Applies `change` to the block that starts at `base`, and gives the block as it is then.
    /// A block whose life is over is forgotten, and the caller gives its memory back.
    pub fn apply(&self, base: Address, change: Change) -> Option<Outcome> {
        self.advance(&mut self.lock(), base, change)
    }

    /// Takes the block of this size that was parked last, so that freeing and allocating again
    /// gives the same address.
    pub fn reuse(
        &self,
        place: Place,
        source: Source,
        size: usize,
        runtime: Runtime,
    ) -> Option<Block> {
        let mut state = lock(&self.state);
        let base = state.parked.latest(place, source, size)?;
        let record = state.records.at(base)?;
        (record.runtime, record.allocated_by) = (runtime, 0);
        self.advance(&mut state, base, Change::Reuse)
            .map(|reused| *reused)
    }

    /// The parked blocks of `place` that must go for the rest to fit in `limit` bytes.
    pub fn parked_beyond(&self, place: Place, limit: usize) -> Vec<Address> {
        lock(&self.state).parked.beyond(place, limit)
    }

    /// Whether a free that HIP makes at `base` is one of a disowned block. It is then struck off.
    pub fn take_late_free(&self, base: Address) -> bool {
        let late_frees = &mut lock(&self.state).late_frees;
        let count = late_frees.remove(&base);
        late_frees.extend(
            count
                .filter(|&count| count > 1)
                .map(|count| (base, count - 1)),
        );
        count.is_some()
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

    /// The blocks that have any of these bytes.
    pub fn touching(&self, bytes: Range<usize>) -> Vec<Block> {
        self.lock().records.touching(bytes).collect()
    }

    /// Looks at every block, so it is for rare changes.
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
        state.late_frees.clear();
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
    fn advance(&self, state: &mut State<ROOT>, base: Address, change: Change) -> Option<Outcome> {
        let record = state.records.at(base)?;
        let old = record.block(base);
        record.life = old.life.after(change)?;
        let new = record.block(base);

        let [was_parked, is_parked] = [old, new].map(|block| block.life.stage == Stage::Parked);
        if was_parked != is_parked {
            match is_parked {
                true => record.parked_at = state.parked.insert(&new),
                false => state.parked.remove(&old, record.parked_at),
            }
            self.parked.store(state.parked.count() as u64, Relaxed);
        }
        if change == Change::Disown {
            *state.late_frees.entry(base).or_default() += old.life.holds;
        }
        if new.life.is_over() {
            state.records.remove(base);
        }
        if set_of(old.mark()) != set_of(new.mark()) {
            // In this order, a reader finds the block in one set or both while it is adopted.
            state.editor.enter(&new);
            state.editor.withdraw(&old, &state.records);
        }
        // Notifying is a system call, even with nobody to wake.
        if state.waiters > 0
            && matches!(
                change,
                Change::Recorded | Change::Failed | Change::Postponed
            )
        {
            self.adoption_ended.notify_all();
        }
        // OpenMP's free of a block that HIP does not hold is done when it returns, as without omphip.
        let is_returning = new.life.is_over() && change != Change::OmpFree;
        Some(Outcome(new, is_returning.then(Return::begin)))
    }
}
