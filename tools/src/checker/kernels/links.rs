//! The device addresses that are stored in GPU memory: in structures, variables and tables. They get
//! there by copies from the host, whose first bytes are searched.

use super::super::ledger::{Ledger, Origin};
use omp_interop::base::ids::Address;
use std::collections::{BTreeMap, BTreeSet};

/// How much of each copy is searched.
pub const SEARCHED: usize = 16 << 10;

/// How many such pointers one kernel is taken to have.
const MOST_FOLLOWED: usize = 64;
const MOST_LINKS: usize = 1 << 16;

#[derive(Default)]
pub struct Links {
    /// The address in each word, by that of the word.
    stored: BTreeMap<usize, Address>,
    /// The `declare target` variables that hold a pointer, or that HIP or MPI has used.
    variables: BTreeSet<Address>,
    /// The runtimes' own variables, whose pointers are not followed, with each one's executable.
    pub ignored: BTreeMap<Address, u64>,
}

impl Links {
    /// `size` bytes, of which these are the first, are being copied to `target`.
    pub fn copied(&mut self, ledger: &Ledger, target: Address, size: usize, start: &[u8]) {
        if self.ignored.contains_key(&target) {
            return;
        }
        self.forget(target, size);
        let first = target.0.next_multiple_of(8) - target.0;
        let words = start
            .get(first..)
            .unwrap_or_default()
            .as_chunks::<8>()
            .0
            .iter();
        let span = ledger.span();
        for (at, word) in (target.0 + first..).step_by(8).zip(words) {
            let word = Address(usize::from_ne_bytes(*word));
            if span.contains(&word)
                && ledger.find_live(word).is_some()
                && self.stored.len() < MOST_LINKS
            {
                self.stored.insert(at, word);
                self.note_use(ledger, target);
            }
        }
    }

    pub fn note_use(&mut self, ledger: &Ledger, address: Address) {
        let variable = ledger
            .find_live(address)
            .filter(|it| it.origin == Origin::Global);
        self.variables.extend(variable.map(|it| it.base));
    }

    pub fn forget(&mut self, start: Address, size: usize) {
        while let Some((&at, _)) = self
            .stored
            .range(start.0..start.0.saturating_add(size))
            .next()
        {
            self.stored.remove(&at);
        }
    }

    /// What a kernel can load, through any number of steps, from the memory at these addresses. A
    /// target region reaches the variables too.
    pub fn followed(
        &self,
        ledger: &Ledger,
        given: impl Iterator<Item = Address>,
        is_region: bool,
    ) -> Vec<Address> {
        if self.stored.is_empty() && self.variables.is_empty() {
            return Vec::new();
        }
        let mut all: Vec<_> = given.collect();
        let count = all.len();
        all.extend(
            self.variables
                .iter()
                .filter(|_| is_region)
                .take(MOST_FOLLOWED / 2),
        );
        for next in 0.. {
            let Some(&address) = all.get(next) else { break };
            let end = ledger
                .find_live(address)
                .map_or(address, |block| block.end().max(address));
            for (_, loaded) in self.stored.range(address.0..end.0).take(MOST_FOLLOWED) {
                if all.len() < count + MOST_FOLLOWED && !all.contains(loaded) {
                    all.push(*loaded);
                }
            }
        }
        all.split_off(count)
    }
}
