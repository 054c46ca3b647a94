//! Every block that OpenMP owns, and the parked ones by size.
//!
//! The lock is never held across a call into a runtime or the loader.

use super::life::{Event, Life, Stage};
use super::map::{AddressMap, Extent, Leaf, Mark};
use super::nursery::Nursery;
use super::sync::{AtomicU64, Condvar, Mutex, MutexGuard};
use crate::ids::{Address, Place, Runtime};
use slab::Slab;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

/// Where in ROCr a block came from, by handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Pool(u64),
    /// A `declare target` variable, inside this executable's data segment.
    Executable(u64),
}

/// A copy of the registry's record at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub base: Address,
    pub size: usize,
    pub place: Place,
    pub runtime: Runtime,
    pub source: Source,
    pub life: Life,
}

impl Block {
    pub fn is_global(&self) -> bool {
        matches!(self.source, Source::Executable(_))
    }

    /// The memory that parking it keeps from others: ROCr hands out whole pages.
    fn footprint(&self) -> usize {
        self.size.next_multiple_of(4096)
    }

    fn extent(&self) -> Extent {
        Extent {
            bytes: self.base.0..self.base.0 + self.size,
            owns_pages: !self.is_global(),
        }
    }

    fn mark(&self) -> Option<Mark> {
        match self.life.stage {
            _ if self.life.is_over() => None,
            Stage::Seen | Stage::Adopting | Stage::Orphaned => Some(Mark::Unadopted),
            Stage::Adopted | Stage::Parked => Some(Mark::Adopted),
            Stage::Refused | Stage::Released => Some(Mark::Ignored),
        }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_global() { "global" } else { "block" };
        let (base, size, place) = (self.base, self.size, self.place);
        write!(f, "{what} {base} ({size} bytes on {place})")
    }
}

struct Record {
    block: Block,
    /// Orders the parked blocks of one size.
    parked_at: u64,
}

pub struct Records {
    all: Slab<Record>,
    parked: BTreeMap<(Source, usize, u64), Address>,
    parked_bytes: BTreeMap<Place, usize>,
    parkings: u64,
    waiters: usize,
}

impl Records {
    pub const fn new() -> Self {
        Self {
            all: Slab::new(),
            parked: BTreeMap::new(),
            parked_bytes: BTreeMap::new(),
            parkings: 0,
            waiters: 0,
        }
    }

    /// For a block that has just been parked, or has just stopped being.
    #[inline(never)]
    fn list_or_unlist(&mut self, id: usize) {
        let Record { block, parked_at } = &mut self.all[id];
        let bytes = self.parked_bytes.entry(block.place).or_default();
        if block.life.stage == Stage::Parked {
            self.parkings += 1;
            *parked_at = self.parkings;
            *bytes += block.footprint();
            self.parked
                .insert((block.source, block.size, *parked_at), block.base);
        } else {
            *bytes -= block.footprint();
            self.parked.remove(&(block.source, block.size, *parked_at));
        }
    }
}

impl Default for Records {
    fn default() -> Self {
        Self::new()
    }
}

/// What is read without the lock. All zeros at first.
#[derive(Default)]
pub struct Index<const ROOT: usize> {
    pub nursery: Nursery,
    /// How many blocks are parked.
    pub parked: AtomicU64,
    pub map: AddressMap<ROOT>,
}

pub struct Registry<const ROOT: usize> {
    index: &'static Index<ROOT>,
    records: Mutex<Records>,
    adoption_ended: Condvar,
}

impl<const ROOT: usize> Registry<ROOT> {
    /// `index` is empty, and written by this registry alone.
    pub const fn new(
        index: &'static Index<ROOT>,
        records: Mutex<Records>,
        adoption_ended: Condvar,
    ) -> Self {
        Self {
            index,
            records,
            adoption_ended,
        }
    }

    /// Records a new block, unless it is empty, out of the map's reach or known already, as
    /// one of two names for a variable is.
    pub fn add(&self, block: Block) -> bool {
        self.enter(&mut self.lock(), block)
    }

    /// Like [`Self::add`], for a block that may well be freed before anyone asks about it.
    #[inline]
    pub fn add_quickly(&self, block: Block) {
        if !self.index.nursery.push(&block) {
            self.add(block);
        }
    }

    /// Forgets the block at `base`, if it was added quickly and nobody has asked about it.
    #[inline]
    pub fn remove_quickly(&self, base: Address) -> bool {
        self.index.nursery.remove(base)
    }

    /// What a wrapper must do about `address`; `None` if it is not OpenMP's.
    pub fn mark(&self, address: Address) -> Option<Mark> {
        self.leaf(address).map(Leaf::mark)
    }

    /// Keeps three bits with the block at `base`, if there is one.
    #[inline]
    pub fn set_loan(&self, base: Address, loan: u8) {
        match self.index.nursery.set_loan(base, loan) {
            Some(true) => return,
            Some(false) => self.empty_nursery(),
            None => {}
        }
        self.index.map.set_loan(base, loan);
    }

    pub fn loan(&self, base: Address) -> Option<u8> {
        self.leaf(base).map(Leaf::loan)
    }

    /// The block that holds `address`.
    pub fn find(&self, address: Address) -> Option<Block> {
        self.leaf(address)?;
        let records = self.lock();
        Some(records.all[self.id_at(address)?].block)
    }

    /// Gives the calling thread the job of adopting the block that holds `address`, if it needs
    /// doing. If another thread has the job, waits until it has finished.
    pub fn claim(&self, address: Address) -> Option<Block> {
        let mut records = self.lock();
        loop {
            let id = self.id_at(address)?;
            let stage = records.all[id].block.life.stage;
            if !matches!(stage, Stage::Adopting | Stage::Orphaned) {
                return self.advance(&mut records, id, Event::Claim);
            }
            records.waiters += 1;
            let woken = self.adoption_ended.wait(records);
            records = woken.unwrap_or_else(PoisonError::into_inner);
            records.waiters -= 1;
        }
    }

    /// Applies `event` to the block that starts at `base`, and gives the block as it is then.
    /// A block whose life is over is forgotten, and the caller gives its memory back.
    pub fn apply(&self, base: Address, event: Event) -> Option<Block> {
        let mut records = self.lock();
        let id = self.id_at(base)?;
        if records.all[id].block.base != base {
            return None;
        }
        self.advance(&mut records, id, event)
    }

    /// Takes the block of this size that was parked last, so that freeing and allocating again
    /// gives the same address.
    pub fn reuse(&self, source: Source, size: usize) -> Option<Block> {
        let mut records = self.lock_as_it_is();
        let candidates = (source, size, 0)..=(source, size, u64::MAX);
        let (_, &base) = records.parked.range(candidates).next_back()?;
        self.advance(&mut records, self.id_at(base)?, Event::Reuse)
    }

    pub fn parked_bytes(&self, place: Place) -> usize {
        self.lock().parked_bytes.get(&place).copied().unwrap_or(0)
    }

    #[inline]
    pub fn has_parked(&self) -> bool {
        self.index.parked.load(Relaxed) != 0
    }

    pub fn parked(&self) -> Vec<Block> {
        let records = self.lock();
        let ids = records.parked.values().filter_map(|&base| self.id_at(base));
        ids.map(|id| records.all[id].block).collect()
    }

    /// Looks at every block, so it is for rare events.
    pub fn select(&self, wanted: impl Fn(&Block) -> bool) -> Vec<Block> {
        let records = self.lock();
        let blocks = records.all.iter().map(|(_, record)| record.block);
        blocks.filter(wanted).collect()
    }

    /// Forgets everything, for when ROCr has shut down and taken the memory with it.
    pub fn clear(&self) {
        let mut records = self.lock();
        for record in records.all.drain() {
            self.index.map.set(&record.block.extent(), None);
        }
        records.parked.clear();
        records.parked_bytes.clear();
        self.index.parked.store(0, Relaxed);
    }

    fn leaf(&self, address: Address) -> Option<Leaf> {
        if !self.index.nursery.is_empty() {
            self.empty_nursery();
        }
        self.index.map.get(address)
    }

    #[cold]
    fn empty_nursery(&self) {
        drop(self.lock());
    }

    fn enter(&self, records: &mut Records, block: Block) -> bool {
        let end = block.base.0.saturating_add(block.size);
        let fits = block.size != 0 && !block.base.is_null() && end <= AddressMap::<ROOT>::END;
        let is_new = |address| self.id_at(Address(address)).is_none();
        let id = u32::try_from(records.all.vacant_key()).ok();
        let Some(id) = id.filter(|_| fits && is_new(block.base.0) && is_new(end - 1)) else {
            return false;
        };
        let parked_at = 0;
        records.all.insert(Record { block, parked_at });
        let leaf = block.mark().map(|mark| Leaf::new(id, mark));
        self.index.map.set(&block.extent(), leaf);
        true
    }

    /// The records, with the nursery's blocks among them.
    fn lock(&self) -> MutexGuard<'_, Records> {
        let mut records = self.lock_as_it_is();
        self.index.nursery.drain(|block, loan| {
            if self.enter(&mut records, block) && loan != 0 {
                self.index.map.set_loan(block.base, loan);
            }
        });
        records
    }

    fn lock_as_it_is(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn id_at(&self, address: Address) -> Option<usize> {
        self.index.map.get(address).map(|leaf| leaf.id() as usize)
    }

    /// The one place where a life changes, with all that follows from it.
    fn advance(&self, records: &mut Records, id: usize, event: Event) -> Option<Block> {
        let record = &mut records.all[id];
        let old = record.block;
        record.block.life = old.life.after(event)?;
        let new = record.block;

        if (old.life.stage == Stage::Parked) != (new.life.stage == Stage::Parked) {
            records.list_or_unlist(id);
            self.index
                .parked
                .store(records.parked.len() as u64, Relaxed);
        }
        if old.mark() != new.mark() {
            let leaf = new.mark().map(|mark| Leaf::new(id as u32, mark));
            self.index.map.set(&new.extent(), leaf);
        }
        if new.life.is_over() {
            records.all.remove(id);
        }
        // Notifying is a system call, even with nobody to wake.
        if records.waiters > 0 && matches!(event, Event::Recorded | Event::Failed) {
            self.adoption_ended.notify_all();
        }
        Some(new)
    }
}
