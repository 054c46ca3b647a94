//! What the wrappers read without a lock. Only the registry writes it, under its own.

use super::block::{Block, Mark};
use super::pages::{PAGE, PageSet, Spare};
use super::records::Records;
use super::sync::AtomicU64;
use crate::ids::Address;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const VARIABLE_BITS: u32 = 8;

/// All zeros at first. The small fields lead, to lie near the wrappers' other data.
#[repr(C)]
pub struct Index<const ROOT: usize> {
    /// While there are young blocks, which the sets do not show, this bit moves every address
    /// out of their reach. That saves the hot path a test.
    veil: AtomicU64,
    /// Not zero once this process has had a block.
    pub(super) in_use: AtomicU64,
    /// How many blocks are parked.
    pub(super) parked: AtomicU64,
    /// Addresses in adopted variables that calls have named, each in its one possible place.
    /// Their pages seldom leave `unadopted`, since few programs give HIP every variable.
    variables: [AtomicU64; 1 << VARIABLE_BITS],
    /// The pages that hold any block with this mark.
    unadopted: PageSet<ROOT>,
    adopted: PageSet<ROOT>,
}

impl<const ROOT: usize> Default for Index<ROOT> {
    fn default() -> Self {
        Self {
            unadopted: PageSet::default(),
            adopted: PageSet::default(),
            variables: std::array::from_fn(|_| AtomicU64::new(0)),
            veil: AtomicU64::new(0),
            in_use: AtomicU64::new(0),
            parked: AtomicU64::new(0),
        }
    }
}

impl<const ROOT: usize> Index<ROOT> {
    /// The hot look-up, which is wait-free: whether a call on `address` has nothing to adopt,
    /// nor, if it `waits` on OpenMP's memory, any of that. It also says no where only the
    /// registry can tell: on the rest of such a block's pages, and while there are young blocks.
    #[inline(always)]
    pub fn is_settled(&self, address: Address, waits: bool) -> bool {
        let address = Address(address.0 | self.veil.load(Acquire) as usize);
        if self.unadopted.may_contain(address) {
            return !waits && self.variable(address).load(Acquire) == address.0 as u64;
        }
        !(waits && self.adopted.may_contain(address))
    }

    #[inline(always)]
    fn variable(&self, address: Address) -> &AtomicU64 {
        &self.variables[address.scatter(VARIABLE_BITS)]
    }

    #[inline]
    pub(super) fn set_has_young(&self, has_young: bool) {
        self.veil.store(u64::from(has_young) << 63, Release);
    }

    /// `address` lies in an adopted variable.
    pub(super) fn note_variable(&self, address: Address) {
        self.variable(address).store(address.0 as u64, Release);
    }

    pub(super) fn enter(&self, block: &Block, spare: &mut Spare) {
        if let Some(set) = self.pages_marked(block.mark()) {
            set.set(block.pages(), true, spare);
        }
    }

    /// Undoes [`Self::enter`], once `records` no longer has `block` with that mark.
    pub(super) fn withdraw(&self, block: &Block, records: &Records, spare: &mut Spare) {
        let old = block.mark();
        let Some(set) = self.pages_marked(old) else {
            return;
        };
        let mut pages = block.pages();
        if block.is_global() {
            let is_shared = |page: usize| {
                let mut blocks = records.touching(page * PAGE..(page + 1) * PAGE);
                usize::from(blocks.any(|other| other.mark() == old))
            };
            pages = pages.start + is_shared(pages.start)..pages.end - is_shared(pages.end - 1);
            if old == Mark::Adopted {
                (self.variables.iter()).for_each(|slot| slot.store(0, Relaxed));
            }
        }
        set.set(pages, false, spare);
    }

    fn pages_marked(&self, mark: Mark) -> Option<&PageSet<ROOT>> {
        match mark {
            Mark::Unadopted => Some(&self.unadopted),
            Mark::Adopted => Some(&self.adopted),
            Mark::Ignored => None,
        }
    }
}
