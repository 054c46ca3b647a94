//! The parked blocks: which one OpenMP gets back, and how much memory they keep from others.

use super::block::{Block, Source, VRAM_PIECE};
use super::pages::PAGE;
use crate::base::ids::{Address, Place};
use std::collections::{BTreeMap, BTreeSet};

/// What the parked blocks of one place amount to. Evicted blocks hold no memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The blocks' own sizes, in whole pages.
    pub bytes: usize,
    /// What the driver holds because of them. A small block pins the whole piece that it is in.
    pub held: usize,
    /// The part of `held` that is sure to become free: that of the large blocks.
    pub in_large_blocks: usize,
    /// Variables of a GPU image that has been unloaded. Each pins the whole image.
    pub variables: usize,
    /// Changes whenever a block is parked here.
    pub last_ticket: u32,
}

/// The fields are in the order in which blocks are searched for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_evicted: bool,
    source: Source,
    size: usize,
    /// Rises with each parking. When it wraps, an older block is preferred for once.
    ticket: u32,
    base: Address,
}

impl Key {
    fn of(block: &Block, ticket: u32) -> Self {
        Self {
            is_evicted: block.life.is_evicted,
            source: block.source,
            size: block.size,
            ticket,
            base: block.base,
        }
    }
}

#[derive(Default)]
struct InPlace {
    blocks: BTreeSet<Key>,
    usage: Usage,
    /// How many small blocks each piece of VRAM holds, by the piece's number.
    pieces: BTreeMap<usize, usize>,
}

impl InPlace {
    /// Counts `block` in with a `change` of 1, or out with -1.
    fn count(&mut self, block: &Block, change: isize) {
        let apply = |total: &mut usize, amount: usize| {
            *total = total.wrapping_add_signed(change * amount as isize);
        };
        if block.life.is_evicted {
            return;
        }
        let bytes = block.size.next_multiple_of(PAGE);
        apply(&mut self.usage.bytes, bytes);
        if block.is_global() {
            apply(&mut self.usage.variables, 1);
        } else if block.place == Place::Host {
            apply(&mut self.usage.held, bytes);
        } else if block.is_large() {
            let held = block.size.next_multiple_of(VRAM_PIECE);
            apply(&mut self.usage.held, held);
            apply(&mut self.usage.in_large_blocks, held);
        } else {
            let (piece, before) = (block.base.0 / VRAM_PIECE, self.pieces.len());
            let blocks = self.pieces.entry(piece).or_default();
            apply(blocks, 1);
            if *blocks == 0 {
                self.pieces.remove(&piece);
            }
            apply(
                &mut self.usage.held,
                self.pieces.len().abs_diff(before) * VRAM_PIECE,
            );
        }
    }
}

pub struct Parked {
    places: BTreeMap<Place, InPlace>,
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
        let there = self.places.entry(block.place).or_default();
        there.count(block, 1);
        there.usage.last_ticket = self.last_ticket;
        there.blocks.insert(Key::of(block, self.last_ticket));
        self.last_ticket
    }

    pub fn remove(&mut self, block: &Block, ticket: u32) {
        let there = self.places.entry(block.place).or_default();
        there.count(block, -1);
        there.blocks.remove(&Key::of(block, ticket));
    }

    /// The one of this size that was parked last, and that still has its memory.
    pub fn latest(&self, place: Place, source: Source, size: usize) -> Option<Address> {
        let key = |ticket, base| Key {
            is_evicted: false,
            source,
            size,
            ticket,
            base: Address(base),
        };
        let mut candidates =
            (self.places.get(&place)?.blocks).range(key(0, 0)..=key(u32::MAX, usize::MAX));
        candidates.next_back().map(|key| key.base)
    }

    pub fn bases(&self, place: Place) -> impl Iterator<Item = Address> {
        let blocks = self
            .places
            .get(&place)
            .into_iter()
            .flat_map(|there| &there.blocks);
        blocks.map(|key| key.base)
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        let in_use = self
            .places
            .iter()
            .filter(|(_, there)| !there.blocks.is_empty());
        in_use.map(|(&place, _)| place)
    }

    pub fn count(&self) -> usize {
        self.places.values().map(|there| there.blocks.len()).sum()
    }

    pub fn usage(&self, place: Place) -> Usage {
        self.places
            .get(&place)
            .map_or_else(Usage::default, |there| there.usage)
    }
}
