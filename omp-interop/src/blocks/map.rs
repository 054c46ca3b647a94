//! The look-up on every wrapped call: a radix tree from an address to the block that holds it.
//!
//! Reads are wait-free and touch at most one word a level. A leaf sits as high as its block
//! allows, so a block costs a bounded number of words whatever its size. Nodes are never freed,
//! which is what lets readers go without a lock; allocators reuse addresses, so they stay few.

use super::sync::AtomicU64;
use crate::ids::Address;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A slot of level `n` spans `1 << SHIFTS[n]` bytes. The last two levels serve only `declare
/// target` variables, which share pages.
const SHIFTS: [u32; 6] = [30, 21, 16, 12, 6, 0];
const PAGE: usize = 4096;

/// A slot of this level spans 16 pages. Above the address of its node it has a bit for each, which
/// is clear only if the page holds no unadopted block. Most look-ups end there, and so never touch
/// the next level, which is too large to stay in a cache.
const HINT_LEVEL: usize = 2;
const HINT_SHIFT: u32 = 48;

/// The root that covers the 47 bits in which ROCr allocates.
pub const ROOT_SLOTS: usize = 1 << (47 - SHIFTS[0]);

const fn slots_at(level: usize) -> usize {
    1 << (SHIFTS[level - 1] - SHIFTS[level])
}

/// What a wrapper must do about a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Adopt it first.
    Unadopted = 0,
    /// HIP has a record of it.
    Adopted = 1,
    /// Nothing: it is refused or released.
    Ignored = 2,
}

/// A slot that ends the walk. Other slots are zero, or the address of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf(u64);

impl Leaf {
    const TAG: u64 = 1;
    const MARK_SHIFT: u32 = 1;
    const LOAN_SHIFT: u32 = 3;
    const LOAN: u64 = 7 << Self::LOAN_SHIFT;
    /// Bytes at the end of a block's last page that are not the block's.
    const SLACK_SHIFT: u32 = 8;
    const ID_SHIFT: u32 = 32;

    pub fn new(id: u32, mark: Mark) -> Self {
        Self(u64::from(id) << Self::ID_SHIFT | (mark as u64) << Self::MARK_SHIFT | Self::TAG)
    }

    pub fn id(self) -> u32 {
        (self.0 >> Self::ID_SHIFT) as u32
    }

    #[inline]
    pub fn mark(self) -> Mark {
        match self.0 >> Self::MARK_SHIFT & 3 {
            0 => Mark::Unadopted,
            1 => Mark::Adopted,
            _ => Mark::Ignored,
        }
    }

    /// What [`AddressMap::set_loan`] stored, in the leaf of a block's first byte.
    pub fn loan(self) -> u8 {
        ((self.0 & Self::LOAN) >> Self::LOAN_SHIFT) as u8
    }

    #[inline]
    fn covers(self, address: Address) -> bool {
        address.0 % PAGE + (self.0 >> Self::SLACK_SHIFT) as usize % PAGE < PAGE
    }
}

/// Bytes that belong to one block.
#[derive(Clone, Debug)]
pub struct Extent {
    pub bytes: Range<usize>,
    /// No other block can lie in the rest of its last page.
    pub owns_pages: bool,
}

pub struct AddressMap<const ROOT: usize> {
    root: [AtomicU64; ROOT],
    /// The addresses at which the unused nodes of the latest batch start and end.
    spare: [AtomicU64; 2],
}

impl<const ROOT: usize> Default for AddressMap<ROOT> {
    fn default() -> Self {
        let root = std::array::from_fn(|_| AtomicU64::new(0));
        let spare = std::array::from_fn(|_| AtomicU64::new(0));
        Self { root, spare }
    }
}

impl<const ROOT: usize> AddressMap<ROOT> {
    /// The first address that the map cannot hold.
    pub const END: usize = ROOT << SHIFTS[0];
    /// 32 KiB of nodes in a map of full size.
    const BATCH: usize = ROOT.div_ceil(1024);

    #[inline]
    pub fn get(&self, address: Address) -> Option<Leaf> {
        self.walk(address).map(|(_, leaf)| leaf)
    }

    /// Never false for an unadopted block, and seldom true for anything else: only on a page
    /// that holds variables, or behind the end of an unadopted block in its last page.
    #[inline(always)]
    pub fn may_be_unadopted(&self, address: Address) -> bool {
        let Some(slot) = self.root.get(address.0 >> SHIFTS[0]) else {
            return false;
        };
        let mut word = slot.load(Acquire);
        for level in [1, HINT_LEVEL] {
            if Self::is_node(word) {
                word = Self::slot(word, level, address).load(Acquire);
            }
        }
        if word & Leaf::TAG != 0 {
            Leaf(word).mark() == Mark::Unadopted
        } else {
            word & hints(address.0, address.0) != 0
        }
    }

    /// Keeps three bits with a block, for the routine through which the program holds it.
    /// It needs no lock, because it runs in every `omp_target_alloc` and `omp_target_free`.
    #[inline]
    pub fn set_loan(&self, base: Address, loan: u8) {
        let Some((slot, _)) = self.walk(base) else {
            return;
        };
        let bits = u64::from(loan) << Leaf::LOAN_SHIFT & Leaf::LOAN;
        let with_bits = |word| (word & Leaf::TAG != 0).then_some(word & !Leaf::LOAN | bits);
        let _ = slot.fetch_update(Release, Relaxed, with_bits);
    }

    /// Points every byte of `extent` at `leaf`, or at nothing. Writers must take turns.
    pub fn set(&self, extent: &Extent, leaf: Option<Leaf>) {
        const { assert!(ROOT.is_power_of_two()) };
        let Range { start, end } = extent.bytes;
        // Straight down to the node in which the block's ends part, or to its hints.
        let (mut node, mut level) = (&self.root[..], 0);
        while level < HINT_LEVEL && (start ^ (end - 1)) >> SHIFTS[level] == 0 {
            let word = node[start >> SHIFTS[level] & (node.len() - 1)].load(Relaxed);
            if !Self::is_node(word) {
                break;
            }
            level += 1;
            node = Self::node(word, level);
        }
        let writer = Writer {
            word: leaf.map_or(0, |leaf| leaf.0),
            base: start,
            owns_pages: extent.owns_pages,
        };
        self.set_in(node, level, start..end, &writer);
    }

    #[inline]
    fn walk(&self, address: Address) -> Option<(&AtomicU64, Leaf)> {
        let mut slot = self.root.get(address.0 >> SHIFTS[0])?;
        let mut level = 0;
        loop {
            let word = slot.load(Acquire);
            if word & Leaf::TAG != 0 {
                return Leaf(word).covers(address).then_some((slot, Leaf(word)));
            }
            level += 1;
            if word == 0 || level == SHIFTS.len() {
                return None;
            }
            slot = Self::slot(word, level, address);
        }
    }

    #[inline(always)]
    fn slot<'a>(node: u64, level: usize, address: Address) -> &'a AtomicU64 {
        &Self::node(node, level)[(address.0 >> SHIFTS[level]) % slots_at(level)]
    }

    #[inline]
    fn node<'a>(word: u64, level: usize) -> &'a [AtomicU64] {
        let first = std::ptr::with_exposed_provenance((word % (1 << HINT_SHIFT)) as usize);
        // SAFETY: `set_in` stores a word that is neither zero nor a leaf only as the address of
        // a leaked node of this level, and with a release that the word's load acquired.
        unsafe { std::slice::from_raw_parts(first, slots_at(level)) }
    }

    /// Writes `bytes`, which lie within the span of `node`.
    fn set_in(&self, node: &[AtomicU64], level: usize, bytes: Range<usize>, writer: &Writer) {
        let (shift, Range { mut start, end }) = (SHIFTS[level], bytes);
        let span = 1 << shift;
        let index = |address: usize| address >> shift & (node.len() - 1);
        while start < end {
            // Most slots are the block's alone, and have never had a node.
            if start & (span - 1) == 0 && start != writer.base {
                for slot in &node[index(start)..][..(end - start) >> shift] {
                    if Self::is_node(slot.load(Relaxed)) {
                        break;
                    }
                    slot.store(writer.word, Release);
                    start += span;
                }
                if start == end {
                    return;
                }
            }
            let stop = end.min((start | (span - 1)) + 1);
            let slot = &node[index(start)];
            let mut old = slot.load(Relaxed);
            let slack = span - (stop - start);
            let fits =
                slack == 0 || span == PAGE && writer.owns_pages && start.is_multiple_of(PAGE);
            if fits && !Self::is_node(old) {
                writer.write(slot, old, start, slack);
            } else {
                if !Self::is_node(old) {
                    old = self.new_node(level + 1);
                    slot.store(old, Release);
                }
                self.set_in(Self::node(old, level + 1), level + 1, start..stop, writer);
                if level == HINT_LEVEL {
                    slot.store(writer.with_hints(old, hints(start, stop - 1)), Release);
                }
            }
            start = stop;
        }
    }

    #[inline]
    fn is_node(word: u64) -> bool {
        word != 0 && word & Leaf::TAG == 0
    }

    /// The nodes with hints come in batches. Strewn among HIP's records, each would cost its
    /// reader a miss in the TLB.
    #[cold]
    fn new_node(&self, level: usize) -> u64 {
        let leak = |nodes: usize| {
            let slots = (0..nodes * slots_at(level)).map(|_| AtomicU64::new(0));
            let Range { start, end } = Box::<[_]>::leak(slots.collect()).as_ptr_range();
            [start, end].map(|pointer| pointer.expose_provenance() as u64)
        };
        if level != HINT_LEVEL {
            return leak(1)[0];
        }
        let [mut next, mut end] = self.spare.each_ref().map(|word| word.load(Relaxed));
        if next == end {
            [next, end] = leak(Self::BATCH);
        }
        let bytes = slots_at(level) * size_of::<AtomicU64>();
        self.spare[0].store(next + bytes as u64, Relaxed);
        self.spare[1].store(end, Relaxed);
        next
    }
}

/// The bits for the pages from that of `first` to that of `last`, which share a slot.
#[inline]
fn hints(first: usize, last: usize) -> u64 {
    let [first, last] = [first, last].map(|address| address / PAGE % slots_at(HINT_LEVEL + 1));
    ((2 << last) - (1 << first)) << HINT_SHIFT
}

struct Writer {
    /// A leaf, or zero.
    word: u64,
    base: usize,
    owns_pages: bool,
}

impl Writer {
    fn with_hints(&self, word: u64, pages: u64) -> u64 {
        if self.word != 0 && Leaf(self.word).mark() == Mark::Unadopted {
            word | pages
        } else if self.owns_pages && self.base.is_multiple_of(PAGE) {
            word & !pages
        } else {
            word
        }
    }

    fn write(&self, slot: &AtomicU64, old: u64, start: usize, slack: usize) {
        let new = match self.word {
            0 => 0,
            leaf => leaf | (slack as u64) << Leaf::SLACK_SHIFT,
        };
        if old != 0 && new != 0 && start == self.base {
            let _ = slot.fetch_update(Release, Relaxed, |old| Some(new | old & Leaf::LOAN));
        } else {
            slot.store(new, Release);
        }
    }
}
