//! The parked blocks, by what OpenMP would ask for to get one again.

use super::block::{Block, Source};
use super::pages::PAGE;
use crate::ids::{Address, Place};
use std::collections::{BTreeMap, BTreeSet};

pub struct Parked {
    /// The number is a ticket, which rises with each parking. When it wraps, an older block is
    /// preferred for once.
    blocks: BTreeSet<(Source, usize, u32, Address)>,
    bytes: BTreeMap<Place, usize>,
    last_ticket: u32,
}

/// The memory that parking a block keeps from others: ROCr hands out whole pages.
fn footprint(block: &Block) -> usize {
    block.size.next_multiple_of(PAGE)
}

impl Parked {
    pub const fn new() -> Self {
        Self {
            blocks: BTreeSet::new(),
            bytes: BTreeMap::new(),
            last_ticket: 0,
        }
    }

    /// Gives the ticket that [`Self::remove`] takes.
    pub fn insert(&mut self, block: &Block) -> u32 {
        self.last_ticket = self.last_ticket.wrapping_add(1);
        *self.bytes.entry(block.place).or_default() += footprint(block);
        (self.blocks).insert((block.source, block.size, self.last_ticket, block.base));
        self.last_ticket
    }

    pub fn remove(&mut self, block: &Block, ticket: u32) {
        *self.bytes.entry(block.place).or_default() -= footprint(block);
        (self.blocks).remove(&(block.source, block.size, ticket, block.base));
    }

    /// The one of this size that was parked last.
    pub fn latest(&self, source: Source, size: usize) -> Option<Address> {
        let candidates =
            (source, size, 0, Address::NULL)..=(source, size, u32::MAX, Address(usize::MAX));
        self.blocks.range(candidates).next_back().map(|key| key.3)
    }

    pub fn bases(&self) -> impl ExactSizeIterator<Item = Address> {
        self.blocks.iter().map(|key| key.3)
    }

    pub fn bytes(&self, place: Place) -> usize {
        self.bytes.get(&place).copied().unwrap_or(0)
    }
}
