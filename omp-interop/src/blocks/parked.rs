//! The parked blocks: which one OpenMP gets back, and which go first.

use super::block::{Block, Source};
use super::pages::PAGE;
use crate::base::ids::{Address, Place};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct InPlace {
    /// Each block's source, size, ticket and base.
    by_size: BTreeSet<(Source, usize, u32, Address)>,
    /// Each block's size, by its ticket and base.
    by_age: BTreeMap<(u32, Address), usize>,
    /// The blocks' sizes, in whole pages.
    bytes: usize,
}

pub struct Parked {
    places: BTreeMap<Place, InPlace>,
    /// Rises with each parking. When it wraps, the wrong block is preferred for once.
    last_ticket: u32,
}

impl Parked {
    pub const fn new() -> Self {
        Self {
            places: BTreeMap::new(),
            last_ticket: 0,
        }
    }

    /// Gives the ticket that [`Self::remove`] takes.
    pub fn insert(&mut self, block: &Block) -> u32 {
        self.last_ticket = self.last_ticket.wrapping_add(1);
        let (there, ticket) = (
            self.places.entry(block.place).or_default(),
            self.last_ticket,
        );
        (there.by_size).insert((block.source, block.size, ticket, block.base));
        there.by_age.insert((ticket, block.base), block.size);
        there.bytes += block.size.next_multiple_of(PAGE);
        ticket
    }

    pub fn remove(&mut self, block: &Block, ticket: u32) {
        let there = self.places.entry(block.place).or_default();
        (there.by_size).remove(&(block.source, block.size, ticket, block.base));
        there.by_age.remove(&(ticket, block.base));
        there.bytes -= block.size.next_multiple_of(PAGE);
    }

    /// The one of this size that was parked last.
    pub fn latest(&self, place: Place, source: Source, size: usize) -> Option<Address> {
        let keys = (source, size, 0, Address::NULL)..=(source, size, u32::MAX, Address(usize::MAX));
        let latest = self.places.get(&place)?.by_size.range(keys).next_back();
        latest.map(|&(.., base)| base)
    }

    /// The blocks that must go for the rest to fit in `limit`: any that is larger, then the oldest.
    pub fn beyond(&self, place: Place, limit: usize) -> Vec<Address> {
        let Some(there) = self.places.get(&place) else {
            return Vec::new();
        };
        let mut oldest_first = there.by_age.iter();
        let newest = oldest_first.next_back();
        let (too_large, fits) = match newest {
            Some((_, &size)) if size > limit => (newest, None),
            _ => (None, newest),
        };
        let mut left = there.bytes;
        let excess =
            (too_large.into_iter().chain(oldest_first).chain(fits)).take_while(|(_, size)| {
                let is_over = left > limit;
                left -= size.next_multiple_of(PAGE);
                is_over
            });
        excess.map(|(&(_, base), _)| base).collect()
    }

    pub fn bases(&self) -> impl Iterator<Item = Address> {
        let keys = self.places.values().flat_map(|there| there.by_age.keys());
        keys.map(|&(_, base)| base)
    }

    pub fn count(&self) -> usize {
        self.places.values().map(|there| there.by_age.len()).sum()
    }
}
