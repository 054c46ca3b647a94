//! What the wrappers read without a lock. Only the registry writes it, under its own.

use super::GRANULES;
use super::block::{Block, Mark};
use super::pages::{PAGE, PageSet, Spare};
use super::records::Records;
use super::sync::AtomicU64;
use crate::base::ids::Address;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Variables are noted in *granules* of this many bytes, which have a bit for each byte.
const GRANULE: usize = u32::BITS as usize;

/// All zeros when empty.
pub struct Tables<const ROOT: usize> {
    /// The pages of the blocks that are unadopted or parked, which every call must look at.
    unadopted: PageSet<ROOT>,
    /// The pages of the adopted blocks, which a blocking call must wait for.
    adopted: PageSet<ROOT>,
    /// The granules of adopted variables that calls have named, each in its one possible place:
    /// its [`tag`] in the upper half of the word, and its adopted bytes in the lower. Their pages
    /// seldom leave `unadopted`, since few programs give HIP every variable.
    variables: [AtomicU64; GRANULES],
}

impl<const ROOT: usize> Default for Tables<ROOT> {
    fn default() -> Self {
        Self {
            unadopted: PageSet::default(),
            adopted: PageSet::default(),
            variables: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }
}

impl<const ROOT: usize> Tables<ROOT> {
    #[inline(always)]
    fn granule(&self, address: Address) -> &AtomicU64 {
        &self.variables[address.0 / GRANULE % GRANULES]
    }

    #[inline(always)]
    fn is_noted_variable(&self, address: Address) -> bool {
        let word = self.granule(address).load(Acquire);
        word >> GRANULE == tag(address) && word >> (address.0 % GRANULE) & 1 != 0
    }

    fn pages_marked(&self, mark: Mark) -> Option<&PageSet<ROOT>> {
        Some(match set_of(mark)? {
            Set::Unadopted => &self.unadopted,
            Set::Adopted => &self.adopted,
        })
    }
}

/// What tells apart the granules that share a place. Addresses have 47 bits, so it has 32.
#[inline(always)]
fn tag(address: Address) -> u64 {
    (address.0 / GRANULE / GRANULES) as u64
}

#[derive(PartialEq, Eq)]
pub(super) enum Set {
    Unadopted,
    Adopted,
}

/// The set of pages in which the index shows a block with this mark.
pub(super) fn set_of(mark: Mark) -> Option<Set> {
    match mark {
        Mark::Unadopted | Mark::Parked => Some(Set::Unadopted),
        Mark::Adopted => Some(Set::Adopted),
        Mark::Ignored => None,
    }
}

/// The readers' side: [`UNUSED`], [`STALE`], or the address of the tables.
#[derive(Default)]
pub struct Index<const ROOT: usize>(AtomicU64, PhantomData<&'static Tables<ROOT>>);

/// This process has never had a block.
const UNUSED: u64 = 0;
/// There are young blocks, which the tables do not show.
const STALE: u64 = 1;

impl<const ROOT: usize> Index<ROOT> {
    /// The hot look-up, which is wait-free: whether a call on `address` has nothing to adopt,
    /// nor, if it `waits` on OpenMP's memory, any of that. It also says no where only the
    /// registry can tell: on the rest of such a block's pages, and while there are young blocks.
    #[inline(always)]
    pub fn needs_no_work(&self, address: Address, waits: bool) -> bool {
        let word = self.0.load(Acquire);
        if word <= STALE {
            return word == UNUSED;
        }
        // SAFETY: `publish` made the word from a reference of this type, with a release.
        let tables: &Tables<ROOT> = unsafe { &*std::ptr::with_exposed_provenance(word as usize) };
        if tables.unadopted.contains(address) {
            return !waits && tables.is_noted_variable(address);
        }
        !(waits && tables.adopted.contains(address))
    }

    #[inline]
    pub(super) fn is_in_use(&self) -> bool {
        self.0.load(Relaxed) != UNUSED
    }

    #[inline]
    pub(super) fn publish(&self, editor: &Editor<ROOT>, has_young: bool) {
        let word = match editor.tables {
            Some(tables) if !has_young => std::ptr::from_ref(tables).expose_provenance() as u64,
            _ => STALE,
        };
        // Even a store of the same value would take the word out of the readers' caches.
        if self.0.load(Relaxed) != word {
            self.0.store(word, Release);
        }
    }

    /// In a child of `fork`, which has no GPU and may have inherited the registry's lock held.
    pub fn abandon(&self) {
        self.0.store(UNUSED, Relaxed);
    }
}

/// The writer's side.
pub(super) struct Editor<const ROOT: usize> {
    /// Without them every call asks the registry, which is slower and as right.
    pub tables: Option<&'static Tables<ROOT>>,
    spare: Spare,
}

impl<const ROOT: usize> Editor<ROOT> {
    pub const fn new() -> Self {
        Self {
            tables: None,
            spare: Spare::NONE,
        }
    }

    /// `address` lies in this adopted variable.
    pub fn note_variable(&self, address: Address, variable: &Block) {
        if let Some(tables) = self.tables {
            let (slot, start) = (tables.granule(address), address.0 / GRANULE * GRANULE);
            let below = |end: usize| (1_u64 << end.saturating_sub(start).min(GRANULE)) - 1;
            let bytes = below(variable.base.0 + variable.size) & !below(variable.base.0);
            let earlier = Some(slot.load(Relaxed)).filter(|word| word >> GRANULE == tag(address));
            slot.store(earlier.unwrap_or(tag(address) << GRANULE) | bytes, Release);
        }
    }

    pub fn enter(&mut self, block: &Block) {
        if let Some(tables) = self.tables
            && let Some(set) = tables.pages_marked(block.mark())
        {
            set.set(block.pages(), true, &mut self.spare);
        }
    }

    /// Undoes [`Self::enter`], once `records` no longer has `block` with that mark.
    pub fn withdraw(&mut self, block: &Block, records: &Records) {
        let mark = block.mark();
        if let Some(tables) = self.tables
            && let Some(set) = tables.pages_marked(mark)
        {
            let mut pages = block.pages();
            if block.is_global() {
                let is_shared = |page: usize| {
                    let mut blocks = records.touching(page * PAGE..(page + 1) * PAGE);
                    usize::from(blocks.any(|other| set_of(other.mark()) == set_of(mark)))
                };
                pages = pages.start + is_shared(pages.start)..pages.end - is_shared(pages.end - 1);
                if mark == Mark::Adopted {
                    (tables.variables.iter()).for_each(|slot| slot.store(0, Relaxed));
                }
            }
            set.set(pages, false, &mut self.spare);
        }
    }
}
