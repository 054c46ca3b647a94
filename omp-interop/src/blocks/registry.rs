//! Every block that OpenMP owns, and the parked ones by size.
//!
//! The lock is never held across a call into a runtime or the loader.

use super::life::{Event, Life, Stage};
use super::map::{AddressMap, Extent, Leaf, Mark};
use super::sync::{Condvar, Mutex, MutexGuard};
use crate::ids::{Address, Place, Runtime};
use slab::Slab;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::PoisonError;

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
}

impl Default for Records {
    fn default() -> Self {
        Self::new()
    }
}

pub struct Registry<const ROOT: usize> {
    map: &'static AddressMap<ROOT>,
    records: Mutex<Records>,
    adoption_ended: Condvar,
}

impl<const ROOT: usize> Registry<ROOT> {
    /// `map` is empty, and written by this registry alone.
    pub const fn new(
        map: &'static AddressMap<ROOT>,
        records: Mutex<Records>,
        adoption_ended: Condvar,
    ) -> Self {
        Self {
            map,
            records,
            adoption_ended,
        }
    }

    /// Records a new block, unless it is empty, out of the map's reach or known already, as
    /// one of two names for a variable is.
    pub fn add(&self, block: Block) -> bool {
        let end = block.base.0.saturating_add(block.size);
        if block.size == 0 || block.base.is_null() || end > AddressMap::<ROOT>::END {
            return false;
        }
        let mut records = self.lock();
        let known = |address| self.map.get(Address(address)).is_some();
        let Ok(id) = u32::try_from(records.all.vacant_key()) else {
            return false;
        };
        if known(block.base.0) || known(end - 1) {
            return false;
        }
        let parked_at = 0;
        records.all.insert(Record { block, parked_at });
        let leaf = block.mark().map(|mark| Leaf::new(id, mark));
        self.map.set(&block.extent(), leaf);
        true
    }

    /// The block that holds `address`.
    pub fn find(&self, address: Address) -> Option<Block> {
        self.map.get(address)?;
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
        let mut records = self.lock();
        let candidates = (source, size, 0)..=(source, size, u64::MAX);
        let (_, &base) = records.parked.range(candidates).next_back()?;
        self.advance(&mut records, self.id_at(base)?, Event::Reuse)
    }

    pub fn parked_bytes(&self, place: Place) -> usize {
        self.lock().parked_bytes.get(&place).copied().unwrap_or(0)
    }

    pub fn has_parked(&self) -> bool {
        !self.lock().parked.is_empty()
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
            self.map.set(&record.block.extent(), None);
        }
        records.parked.clear();
        records.parked_bytes.clear();
    }

    fn lock(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn id_at(&self, address: Address) -> Option<usize> {
        self.map.get(address).map(|leaf| leaf.id() as usize)
    }

    /// The one place where a life changes, with all that follows from it.
    fn advance(&self, records: &mut Records, id: usize, event: Event) -> Option<Block> {
        let record = &mut records.all[id];
        let old = record.block;
        record.block.life = old.life.after(event)?;
        let new = record.block;

        let is_parked = |block: Block| block.life.stage == Stage::Parked;
        if is_parked(old) != is_parked(new) {
            let bytes = records.parked_bytes.entry(new.place).or_default();
            if is_parked(new) {
                records.parkings += 1;
                record.parked_at = records.parkings;
                *bytes += new.footprint();
                let key = (new.source, new.size, record.parked_at);
                records.parked.insert(key, new.base);
            } else {
                *bytes -= new.footprint();
                let key = (new.source, new.size, record.parked_at);
                records.parked.remove(&key);
            }
        }
        if old.mark() != new.mark() {
            let leaf = new.mark().map(|mark| Leaf::new(id as u32, mark));
            self.map.set(&new.extent(), leaf);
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
