//! What one kernel changes: the memory near its pointers is read before it runs, and after.

use super::super::runs::Runs;
use super::super::{edges, state};
use super::Dispatch;
use super::lessons::{BEFORE_POINTER, Writes};
use super::pointers::Reach;
use crate::gpu::memory;
use crate::gpu::queues::Alone;
use omp_interop::base::ids::Place;
use rangemap::RangeSet;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// How much is read for one watch, in all. The end of each block is read besides.
const MOST_BYTES: usize = 8 << 20;
const TAIL_BYTES: usize = 8 << 10;

/// A write can leave a few bytes of a number as they were. Wider gaps may be another's elements.
const WIDEST_GAP: usize = 3;

struct Window {
    place: Place,
    start: usize,
    before: Vec<u8>,
    after: Vec<u8>,
}

pub struct Before {
    windows: Vec<Window>,
    blocks: BTreeSet<usize>,
    /// What a copy or MPI may be writing meanwhile.
    others: RangeSet<usize>,
}

pub struct Seen(Before);

impl Before {
    /// `None` if there is nothing to watch, or if other work that may write there does not end.
    pub fn take(dispatches: &[Dispatch], alone: &Alone) -> Option<Self> {
        let all = || {
            dispatches
                .iter()
                .filter(|it| it.signature.is_some())
                .flat_map(|it| &it.reaches)
                .filter(|it| it.is_mapped)
        };
        let share = MOST_BYTES.checked_div(all().count())?;
        let mut ranges = BTreeMap::<Place, RangeSet<usize>>::new();
        for Reach {
            address,
            place,
            pages,
            ..
        } in all()
        {
            let near =
                pages.start.max(address.saturating_sub(share / 8))..pages.end.min(address + share);
            let tail = pages.start.max(pages.end.saturating_sub(TAIL_BYTES))..pages.end;
            (ranges.entry(*place).or_default())
                .extend([near, tail].into_iter().filter(|it| !it.is_empty()));
        }
        let blocks = all().map(|reach| reach.block).collect();
        alone.settle(&blocks).then_some(())?;
        let mut before = Self {
            windows: Vec::new(),
            blocks,
            others: RangeSet::new(),
        };
        before.note_others();
        for (place, bytes) in ranges
            .iter()
            .flat_map(|(&place, all)| all.iter().map(move |it| (place, it)))
        {
            let (start, after) = (bytes.start, Vec::new());
            before.windows.push(Window {
                place,
                start,
                before: memory::read(place, bytes.clone())?,
                after,
            });
        }
        Some(before)
    }

    fn note_others(&mut self) {
        let received: Vec<_> = state::with(|state| {
            (self.blocks.iter())
                .flat_map(|&block| state.history.being_received(&state.order, block))
                .collect()
        });
        let all = memory::copies_in_flight().into_iter().chain(received);
        self.others.extend(all.filter(|bytes| !bytes.is_empty()));
    }

    /// When the kernel has ended.
    pub fn compare(mut self) -> Option<Seen> {
        for window in &mut self.windows {
            window.after = memory::read(
                window.place,
                window.start..window.start + window.before.len(),
            )?;
        }
        self.note_others();
        Some(Seen(self))
    }
}

impl Seen {
    /// The addresses among these whose bytes have changed, in order, with each new byte.
    fn changes(&self, bytes: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
        const CHUNK: usize = 256;
        self.0.windows.iter().flat_map(
            move |Window {
                      start,
                      before,
                      after,
                      ..
                  }| {
                let [from, to] =
                    [bytes.start, bytes.end].map(|at| at.saturating_sub(*start).min(before.len()));
                let chunks = (from..to)
                    .step_by(CHUNK)
                    .map(move |at| at..to.min(at + CHUNK));
                let changed = chunks
                    .filter(|it| before[it.clone()] != after[it.clone()])
                    .flatten();
                changed
                    .filter(|&at| before[at] != after[at])
                    .map(move |at| (start + at, after[at]))
            },
        )
    }

    /// The same, where only the kernel can have changed them.
    pub fn written(&self, bytes: Range<usize>) -> impl Iterator<Item = usize> {
        let has_others = self.0.others.overlaps(&bytes);
        (self.changes(bytes).map(|(at, _)| at))
            .filter(move |at| !has_others || !self.0.others.contains(at))
    }

    /// Each change goes to the nearest pointer below it in its block, or else to the lowest there.
    pub fn writes(&self, reaches: &[Reach]) -> Writes {
        let of = |reach: &Reach| {
            let is_lowest = !reaches
                .iter()
                .any(|it| it.block == reach.block && it.address < reach.address);
            let from = if is_lowest {
                reach
                    .pages
                    .start
                    .max(reach.address.saturating_sub(BEFORE_POINTER))
            } else {
                reach.address
            };
            let mut next = None;
            // The CPU may be writing other parts of host memory.
            let is_own = |&at: &usize| {
                reach.place != Place::Host
                    || at - next.replace(at).unwrap_or(reach.address.min(at)) <= 16
            };
            let written = self.written(from..reach.end.max(from)).take_while(is_own);
            let mut runs = Runs::of(
                written.map(|at| at + BEFORE_POINTER - reach.address),
                WIDEST_GAP,
            );
            let last = (reach.address + runs.span().end).saturating_sub(BEFORE_POINTER);
            let is_cut = self.0.windows.iter().any(|it| {
                (it.start + it.before.len()).wrapping_sub(last) < 64 && last + 64 < reach.end
            });
            runs.has_more |= is_cut || self.0.others.overlaps(&(from..reach.end.max(from)));
            (reach.is_mapped && !runs.is_empty()).then(|| Arc::new(runs))
        };
        reaches.iter().map(of).collect()
    }

    /// Whether the kernel has stored a value that can only have come from a freed block.
    pub fn has_poison(&self) -> bool {
        self.0.windows.iter().any(
            |Window {
                 start,
                 before,
                 after,
                 ..
             }| {
                let first = start.next_multiple_of(4) - start;
                let [before, after] =
                    [before, after].map(|it| it[first.min(it.len())..].as_chunks::<4>().0);
                before
                    .iter()
                    .zip(after)
                    .any(|(old, new)| *new == edges::POISON && old != new)
            },
        )
    }
}
