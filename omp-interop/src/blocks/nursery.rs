//! The newest few blocks, before they are entered in the registry.
//!
//! A `map` clause in a loop frees its block moments after allocating it, and HIP never hears of
//! it. ROCr does both in well under a microsecond, so entering such a block and removing it again
//! would show. Here it costs three atomic operations. Anyone who needs to know about blocks first
//! moves these to the registry.

use super::life::Life;
use super::registry::{Block, Source};
use super::sync::AtomicU64;
use crate::ids::{Address, Gpu, Place, Runtime};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const SLOTS: usize = 8;
/// The bits of a slot's word that a page-aligned base leaves free.
const FLAGS: u64 = 4095;
const LOAN: u64 = 7;
/// The block is on its way to the registry.
const MOVING: u64 = 8;
const HOST: u64 = 1 << 16;
const GCC: u64 = 1 << 17;

#[derive(Default)]
struct Slot {
    /// The base and the flags; zero while the slot is empty or being filled.
    word: AtomicU64,
    size: AtomicU64,
    pool: AtomicU64,
    /// The GPU or [`HOST`], and [`GCC`].
    origin: AtomicU64,
}

/// All zeros when empty.
#[derive(Default)]
pub struct Nursery {
    /// A bit for each slot in use.
    occupied: AtomicU64,
    slots: [Slot; SLOTS],
}

impl Nursery {
    /// If so, every block that this thread can know of is in the address map.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.occupied.load(Acquire) == 0
    }

    /// `false` if there is no room, or it is not a block of whole pages from a pool.
    #[inline]
    pub fn push(&self, block: &Block) -> bool {
        let base = block.base.0 as u64;
        let (Source::Pool(pool), 0, 1..) = (block.source, base & FLAGS, base) else {
            return false;
        };
        let claim = |bits: u64| (bits != (1 << SLOTS) - 1).then_some(bits | (bits + 1));
        let Ok(bits) = self.occupied.fetch_update(Acquire, Relaxed, claim) else {
            return false;
        };
        let slot = &self.slots[bits.trailing_ones() as usize];
        let place = match block.place {
            Place::Host => HOST,
            Place::Gpu(gpu) => gpu.0.into(),
        };
        let runtime = if block.runtime == Runtime::Gcc {
            GCC
        } else {
            0
        };
        slot.size.store(block.size as u64, Relaxed);
        slot.pool.store(pool, Relaxed);
        slot.origin.store(place | runtime, Relaxed);
        slot.word.store(base, Release);
        true
    }

    /// `false` if the block is not here, or is being moved.
    #[inline]
    pub fn remove(&self, base: Address) -> bool {
        let found = self.update(base, |_| 0).flatten();
        found.map(|index| self.vacate(index)).is_some()
    }

    /// `None` if the block is not here, and `Some(false)` if it is being moved.
    #[inline]
    pub fn set_loan(&self, base: Address, loan: u8) -> Option<bool> {
        let with_loan = |word| word & !LOAN | u64::from(loan) & LOAN;
        self.update(base, with_loan).map(|index| index.is_some())
    }

    /// Gives each block and its loan to `enter`, and only then lets go of it. Callers take turns.
    pub fn drain(&self, mut enter: impl FnMut(Block, u8)) {
        for index in self.indices() {
            let slot = &self.slots[index];
            let seize = |word| (word != 0).then_some(word | MOVING);
            let Ok(word) = slot.word.fetch_update(AcqRel, Relaxed, seize) else {
                continue;
            };
            let origin = slot.origin.load(Relaxed);
            let block = Block {
                base: Address((word & !FLAGS) as usize),
                size: slot.size.load(Relaxed) as usize,
                place: if origin & HOST == 0 {
                    Place::Gpu(Gpu(origin as u16))
                } else {
                    Place::Host
                },
                runtime: if origin & GCC == 0 {
                    Runtime::Llvm
                } else {
                    Runtime::Gcc
                },
                source: Source::Pool(slot.pool.load(Relaxed)),
                life: Life::NEW,
            };
            enter(block, (word & LOAN) as u8);
            slot.word.store(0, Release);
            self.vacate(index);
        }
    }

    /// Changes the word of the block at `base`, and gives its slot: none if it is being moved.
    #[inline]
    fn update(&self, base: Address, change: impl Fn(u64) -> u64) -> Option<Option<usize>> {
        let is_it = |word: u64| word != 0 && word & !FLAGS == base.0 as u64;
        self.indices().find_map(|index| {
            let attempt = |word| (is_it(word) && word & MOVING == 0).then(|| change(word));
            match self.slots[index]
                .word
                .fetch_update(AcqRel, Acquire, attempt)
            {
                Ok(_) => Some(Some(index)),
                Err(word) => is_it(word).then_some(None),
            }
        })
    }

    #[inline]
    fn indices(&self) -> impl Iterator<Item = usize> + use<> {
        let mut bits = self.occupied.load(Acquire);
        std::iter::from_fn(move || {
            let index = bits.trailing_zeros() as usize;
            bits &= bits.wrapping_sub(1);
            (index < SLOTS).then_some(index)
        })
    }

    #[inline]
    fn vacate(&self, index: usize) {
        self.occupied.fetch_and(!(1 << index), Release);
    }
}
