//! The exact record of every block.
//!
//! A `map` clause in a loop frees its block moments after allocating it, and HIP never hears of
//! it. ROCr does both in about a microsecond, so entering such a block in a tree and the index,
//! and removing it again, would show. The newest few are therefore *young*: they wait in a list,
//! and can be found by their base alone.

use super::block::{Block, Source};
use super::life::Life;
use super::tree::Tree;
use crate::base::ids::{Address, Place, Runtime};
use std::ops::Range;

const MOST_YOUNG: usize = 8;

/// A [`Block`] in 32 bytes, with what the registry keeps beside it.
pub struct Record {
    size: usize,
    handle: u64,
    is_global: bool,
    place: Place,
    pub runtime: Runtime,
    pub life: Life,
    /// The routine through which the program holds the block; zero for none.
    pub allocated_by: u8,
    /// Orders the parked blocks of one size.
    pub parked_at: u32,
}

impl Record {
    fn new(block: &Block) -> Self {
        let (Source::Pool(handle) | Source::Executable(handle)) = block.source;
        Self {
            size: block.size,
            handle,
            is_global: block.is_global(),
            place: block.place,
            runtime: block.runtime,
            life: block.life,
            allocated_by: 0,
            parked_at: 0,
        }
    }

    pub fn block(&self, base: Address) -> Block {
        Block {
            base,
            size: self.size,
            place: self.place,
            runtime: self.runtime,
            source: if self.is_global {
                Source::Executable(self.handle)
            } else {
                Source::Pool(self.handle)
            },
            life: self.life,
        }
    }
}

pub struct Records {
    young: Vec<(Address, Record)>,
    old: Tree<Record>,
}

impl Records {
    pub const fn new() -> Self {
        Self {
            young: Vec::new(),
            old: Tree::new(),
        }
    }

    /// Tells whether there is room for another.
    #[inline]
    pub fn add_young(&mut self, block: &Block) -> bool {
        self.young.push((block.base, Record::new(block)));
        self.young.len() <= MOST_YOUNG
    }

    #[inline]
    pub fn has_young(&self) -> bool {
        !self.young.is_empty()
    }

    /// Makes the young blocks old, and shows each to `visit`.
    pub fn age(&mut self, mut visit: impl FnMut(&Block)) {
        for (base, record) in self.young.drain(..) {
            let block = record.block(base);
            if self.old.insert(base, record) {
                visit(&block);
            }
        }
    }

    #[inline]
    pub fn remove_young(&mut self, base: Address) -> bool {
        let found = self.young.iter().position(|young| young.0 == base);
        found.map(|at| self.young.swap_remove(at)).is_some()
    }

    /// Young or old. What follows sees only the old.
    #[inline]
    pub fn at(&mut self, base: Address) -> Option<&mut Record> {
        let young = self.young.iter_mut().find(|young| young.0 == base);
        young
            .map(|young| &mut young.1)
            .or_else(|| self.old.get_mut(base))
    }

    pub fn remove(&mut self, base: Address) {
        self.old.remove_if(base, |_| true);
    }

    /// Removes the allocation at `base` if HIP does not hold it.
    #[inline]
    pub fn remove_unused(&mut self, base: Address) -> Option<Block> {
        let is_unused = |record: &Record| record.life == Life::NEW && !record.is_global;
        Some(self.old.remove_if(base, is_unused)?.block(base))
    }

    pub fn holding(&self, address: Address) -> Option<Block> {
        let (base, record) = self.old.last_up_to(address)?;
        (address.0 - base.0 < record.size).then(|| record.block(*base))
    }

    /// The blocks that have any of `bytes`, the last first.
    pub fn touching(&self, bytes: Range<usize>) -> impl Iterator<Item = Block> {
        let last_below = |end: usize| {
            let (base, record) = self.old.last_up_to(Address(end.checked_sub(1)?))?;
            Some(record.block(*base))
        };
        std::iter::successors(last_below(bytes.end), move |block| last_below(block.base.0))
            .take_while(move |block| block.base.0 + block.size > bytes.start)
    }

    pub fn all(&self) -> impl Iterator<Item = Block> {
        self.old.iter().map(|(base, record)| record.block(*base))
    }
}
