//! The checker's record of each block as the program sees it, kept for a while after it is freed.

use crate::report::stack::Stack;
use omp_interop::base::ids::{Address, OmpDevice, Place, Runtime};
use omp_interop::openmp::{Routine, ompt};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

/// How many frees are remembered.
const MOST_FREED: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program called this routine, with this device number.
    Routine(Routine, Option<OmpDevice>),
    /// An OpenMP runtime allocated it: for a map, for an allocator or for itself.
    Runtime,
    /// A `declare target` variable.
    Global,
    Hip,
    /// The host's stand-in for the HIP variable of this name.
    Placeholder(Box<str>),
}

/// Where freed memory is now, which decides who else could have been given its address unseen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Kept by the OpenMP runtime, which may hand it to a map.
    Cached,
    /// The checker left a faulty free out, so nobody will have it.
    Withheld,
    /// Parked or given back to ROCr. In the end `malloc` may return the address.
    Returned,
}

#[derive(Clone, Debug)]
pub struct Freed {
    pub at: Arc<Stack>,
    pub fate: Fate,
    serial: u64,
}

/// The host data of which a block is the device copy. Only LLVM reports it.
#[derive(Clone, Debug)]
pub struct Mapped {
    pub host: Address,
    /// As it stands in the `map` clause.
    pub name: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct LedgerEntry {
    pub base: Address,
    pub size: usize,
    pub origin: Origin,
    pub place: Place,
    pub allocated_at: Option<Arc<Stack>>,
    pub freed: Option<Freed>,
    /// `None` for a block that is not OpenMP's.
    pub runtime: Option<Runtime>,
    pub mapped: Option<Mapped>,
    pub has_been_copied_to: bool,
}

impl LedgerEntry {
    pub fn new(
        base: Address,
        size: usize,
        origin: Origin,
        place: Place,
        allocated_at: Option<Arc<Stack>>,
    ) -> Self {
        Self {
            base,
            size,
            origin,
            place,
            allocated_at,
            freed: None,
            runtime: None,
            mapped: None,
            has_been_copied_to: false,
        }
    }

    pub fn end(&self) -> Address {
        Address(self.base.0.saturating_add(self.size))
    }

    /// ROCr hands out whole pages, so the rest of a block's last page is nobody else's.
    pub fn pages_end(&self) -> Address {
        match self.origin {
            Origin::Global | Origin::Placeholder(_) => self.end(),
            _ => Address(self.end().0.next_multiple_of(4096)),
        }
    }

    fn claims(&self, address: Address) -> bool {
        address < self.pages_end()
    }

    /// Without OMPT, a block can leave LLVM's cache for a map unseen.
    pub fn may_be_reused_unseen(&self) -> bool {
        self.freed
            .as_ref()
            .is_some_and(|freed| freed.fate == Fate::Cached)
            && self.runtime == Some(Runtime::LLVM)
            && !ompt::reports_blocks()
    }
}

/// No two records overlap.
#[derive(Default)]
pub struct Ledger {
    records: BTreeMap<Address, LedgerEntry>,
    frees: VecDeque<(Address, u64)>,
    free_count: u64,
}

impl Ledger {
    /// Whatever was recorded at these addresses is gone.
    pub fn insert(&mut self, record: LedgerEntry) {
        if record.size > 0 {
            self.forget(record.base, record.size);
            self.records.insert(record.base, record);
        }
    }

    pub fn forget(&mut self, base: Address, size: usize) {
        let end = Address(base.0.saturating_add(size));
        while let Some((&other, record)) = self.records.range(..end).next_back()
            && record.claims(base)
        {
            self.records.remove(&other);
        }
    }

    pub fn find(&self, address: Address) -> Option<&LedgerEntry> {
        let (_, record) = self.records.range(..=address).next_back()?;
        record.claims(address).then_some(record)
    }

    pub fn find_live(&self, address: Address) -> Option<&LedgerEntry> {
        let is_live = |it: &&LedgerEntry| {
            (it.freed.is_none() || it.may_be_reused_unseen())
                && !matches!(it.origin, Origin::Placeholder(_))
        };
        self.find(address).filter(is_live)
    }

    /// No block has an address outside this, which tells most numbers from pointers.
    pub fn span(&self) -> Range<Address> {
        let (first, last) = (
            self.records.first_key_value(),
            self.records.last_key_value(),
        );
        first.map_or(Address::NULL, |(&base, _)| base)
            ..last.map_or(Address::NULL, |(_, it)| it.pages_end())
    }

    /// A live block that is the device copy of some of these host bytes.
    pub fn mapped_from(&self, bytes: Range<Address>) -> Option<&LedgerEntry> {
        self.records.values().find(|record| {
            let overlaps = |host: Address| host < bytes.end && bytes.start < host.plus(record.size);
            record.freed.is_none() && (record.mapped.as_ref()).is_some_and(|it| overlaps(it.host))
        })
    }

    /// Tells whether this copy is the first into its block.
    pub fn note_copy(&mut self, target: Address) -> bool {
        let found = self.records.range_mut(..=target).next_back();
        found.is_some_and(|(_, it)| {
            it.claims(target) && !std::mem::replace(&mut it.has_been_copied_to, true)
        })
    }

    pub fn free(&mut self, base: Address, at: Arc<Stack>, fate: Fate) {
        let Some(record) = self.records.get_mut(&base) else {
            return;
        };
        self.free_count += 1;
        let serial = self.free_count;
        record.freed = Some(Freed { at, fate, serial });
        self.frees.push_back((base, serial));
        if self.frees.len() > MOST_FREED
            && let Some((oldest, serial)) = self.frees.pop_front()
            && let Some(LedgerEntry {
                freed: Some(freed), ..
            }) = self.records.get(&oldest)
            && freed.serial == serial
        {
            self.records.remove(&oldest);
        }
    }

    /// The memory of `stale` has found a use that no event showed. Gives what is there now.
    pub fn supersede(&mut self, stale: &LedgerEntry) -> Option<&LedgerEntry> {
        let last_free = |record: &LedgerEntry| record.freed.as_ref().map(|f| (f.serial, f.fate));
        let current = self.records.get_mut(&stale.base)?;
        match last_free(current) {
            // Another thread has brought newer knowledge.
            free if free != last_free(stale) => return None,
            // A block that has left LLVM's cache unseen is a map's.
            Some((_, Fate::Cached)) => {
                *current =
                    LedgerEntry::new(stale.base, stale.size, Origin::Runtime, stale.place, None);
                current.runtime = stale.runtime;
            }
            _ => drop(self.records.remove(&stale.base)),
        }
        self.records.get(&stale.base)
    }

    /// A runtime gives the block up. Tells whether that is the first sign of its being freed.
    pub fn note_return(&mut self, base: Address) -> bool {
        match self.records.get_mut(&base) {
            Some(LedgerEntry {
                freed: Some(freed), ..
            }) => {
                freed.fate = Fate::Returned;
                false
            }
            // LLVM takes its small blocks back at exit, but the program has leaked them.
            Some(record) => !matches!(record.origin, Origin::Routine(..)),
            None => false,
        }
    }

    /// The blocks that the program allocated itself, and has not freed.
    pub fn unfreed(&self) -> impl Iterator<Item = &LedgerEntry> {
        self.records.values().filter(|record| {
            let by_program = (record.allocated_at.as_ref()).is_some_and(|at| !at.is_openmps_own);
            matches!(record.origin, Origin::Routine(..)) && record.freed.is_none() && by_program
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTINE: Origin = Origin::Routine(Routine::Target, None);

    fn add(ledger: &mut Ledger, base: usize, size: usize, origin: Origin) {
        let at = Some(Arc::default());
        ledger.insert(LedgerEntry::new(
            Address(base),
            size,
            origin,
            Place::Host,
            at,
        ));
    }

    fn base_at(ledger: &Ledger, address: usize) -> Option<usize> {
        ledger.find(Address(address)).map(|record| record.base.0)
    }

    #[test]
    fn a_block_claims_its_last_page_and_a_global_only_its_bytes() {
        let mut ledger = Ledger::default();
        add(&mut ledger, 0x1000, 100, ROUTINE);
        add(&mut ledger, 0x3000, 8, Origin::Global);
        add(&mut ledger, 0x3008, 8, Origin::Global);
        let found = [0xfff, 0x1fff, 0x2000, 0x3007, 0x3008, 0x3010].map(|at| base_at(&ledger, at));
        let expected = [None, Some(0x1000), None, Some(0x3000), Some(0x3008), None];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_new_block_replaces_all_that_it_overlaps() {
        let mut ledger = Ledger::default();
        for base in [0x1000, 0x3000, 0x5000, 0x7000] {
            add(&mut ledger, base, 0x2000, ROUTINE);
        }
        add(&mut ledger, 0x4000, 0x3000, Origin::Hip);
        let bases: Vec<_> = ledger.records.keys().map(|base| base.0).collect();
        assert_eq!(bases, [0x1000, 0x4000, 0x7000]);
    }

    #[test]
    fn old_frees_are_forgotten_but_not_a_block_that_reuses_the_address() {
        let mut ledger = Ledger::default();
        for page in 1..=MOST_FREED + 2 {
            add(&mut ledger, page << 12, 8, ROUTINE);
            ledger.free(Address(page << 12), Arc::default(), Fate::Returned);
            if page == 1 {
                add(&mut ledger, page << 12, 8, ROUTINE);
            }
        }
        let found = [0x1000, 0x2000, 0x3000].map(|at| base_at(&ledger, at));
        assert_eq!(found, [Some(0x1000), None, Some(0x3000)]);
        assert_eq!(ledger.unfreed().count(), 1);
    }
}
