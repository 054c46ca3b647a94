//! A set of pages that every wrapped call reads.
//!
//! A read is wait-free and takes at most two loads: each further one would add a hundredth to
//! HIP's cheapest call. The root has a word for each *region* of 128 MiB, which describes it in
//! the smallest of three forms that has ever been enough, so that a block costs about the same
//! whatever its size:
//!
//! - a [`Run`], in the word itself;
//! - [`Runs`], one for each *stretch* of 4 MiB;
//! - a [`Bitmap`].
//!
//! The last two are never freed, which is what lets readers go without a lock. Allocators reuse
//! addresses, so they stay few.

use super::run::{REGION, Run};
use super::sync::{AtomicU32, AtomicU64};
use crate::base::ids::Address;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice::IterMut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const PAGE: usize = 4096;
/// In pages, like [`REGION`].
const STRETCH: usize = 1024;
const WORD: usize = u64::BITS as usize;

/// The root that covers the 47 bits in which ROCr allocates.
pub const ROOT_SLOTS: usize = (1 << 47) / PAGE / REGION;

type Runs = [AtomicU32; REGION / STRETCH];
type Bitmap = [AtomicU64; REGION / WORD];

#[derive(Clone, Copy)]
enum Form {
    Run(Run),
    Runs(&'static Runs),
    Bitmap(&'static Bitmap),
}

impl Form {
    /// Added to an address. A word with neither has a run in its upper half.
    const RUNS: u64 = 1;
    const BITMAP: u64 = 2;

    #[inline(always)]
    fn load(slot: &AtomicU64) -> Self {
        let word = slot.load(Acquire);
        let pointer = |tag: u64| std::ptr::with_exposed_provenance::<()>((word - tag) as usize);
        // SAFETY: `store` made the word from a reference of this type, with a release.
        unsafe {
            if word & Self::BITMAP != 0 {
                Self::Bitmap(&*pointer(Self::BITMAP).cast())
            } else if word & Self::RUNS != 0 {
                Self::Runs(&*pointer(Self::RUNS).cast())
            } else {
                Self::Run(Run((word >> 32) as u32))
            }
        }
    }

    fn store(self, slot: &AtomicU64) {
        let word = match self {
            Self::Run(run) => u64::from(run.0) << 32,
            Self::Runs(runs) => runs.as_ptr().expose_provenance() as u64 + Self::RUNS,
            Self::Bitmap(words) => words.as_ptr().expose_provenance() as u64 + Self::BITMAP,
        };
        slot.store(word, Release);
    }
}

/// Room for bitmaps, untouched until it is used. It comes in large pieces: strewn among HIP's
/// records, each bitmap would cost its reader a walk of cold page tables.
pub struct Spare {
    room: Option<IterMut<'static, MaybeUninit<Bitmap>>>,
    /// The address of each piece of memory that the set has leaked. A leak detector in the program
    /// does not look into the root, and would report them.
    leaked: Vec<usize>,
}

impl Spare {
    pub const NONE: Self = Self {
        room: None,
        leaked: Vec::new(),
    };

    fn leak<T: ?Sized>(&mut self, memory: Box<T>) -> &'static mut T {
        self.leaked.push((&raw const *memory).addr());
        Box::leak(memory)
    }

    fn take(&mut self) -> &'static mut MaybeUninit<Bitmap> {
        loop {
            match self.room.as_mut().and_then(Iterator::next) {
                Some(room) => return room,
                None => self.room = Some(self.leak(Box::new_uninit_slice(64)).iter_mut()),
            }
        }
    }
}

/// All zeros when empty.
pub struct PageSet<const ROOT: usize>([AtomicU64; ROOT]);

impl<const ROOT: usize> Default for PageSet<ROOT> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| AtomicU64::new(0)))
    }
}

impl<const ROOT: usize> PageSet<ROOT> {
    /// The first address that the set cannot hold.
    pub const END: usize = ROOT * REGION * PAGE;

    #[inline(always)]
    pub fn contains(&self, address: Address) -> bool {
        let Some(slot) = self.0.get(address.0 / (REGION * PAGE)) else {
            return false;
        };
        let page = address.0 / PAGE;
        match Form::load(slot) {
            Form::Bitmap(words) => {
                words[page % REGION / WORD].load(Acquire) >> (page % WORD) & 1 != 0
            }
            Form::Runs(runs) => Run(runs[page % REGION / STRETCH].load(Acquire)).contains(page),
            Form::Run(run) => run.contains(page),
        }
    }

    /// Adds or removes `pages`, by their numbers. A reader never sees another page change.
    /// Writers must take turns.
    pub fn set(&self, pages: Range<usize>, member: bool, spare: &mut Spare) {
        for part in parts(pages, REGION) {
            let slot = &self.0[part.start / REGION];
            while try_set(slot, part.clone(), member).is_none() {
                grow(slot, spare);
            }
        }
    }
}

/// `pages`, cut at the multiples of `unit`.
#[inline]
fn parts(mut pages: Range<usize>, unit: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let part = pages.start..pages.end.min(span(pages.start, unit).end);
        pages.start = part.end;
        (!part.is_empty()).then_some(part)
    })
}

/// The `unit` pages that hold `page`.
#[inline]
fn span(page: usize, unit: usize) -> Range<usize> {
    page / unit * unit..(page / unit + 1) * unit
}

/// `None` if the region's form cannot hold the result. Some of `pages` may be set by then.
fn try_set(slot: &AtomicU64, pages: Range<usize>, member: bool) -> Option<()> {
    match Form::load(slot) {
        Form::Run(run) => {
            Form::Run(run.with(span(pages.start, REGION), pages, member)?).store(slot)
        }
        Form::Runs(runs) => {
            for part in parts(pages, STRETCH) {
                let run = &runs[part.start % REGION / STRETCH];
                let new = Run(run.load(Relaxed)).with(span(part.start, STRETCH), part, member)?;
                run.store(new.0, Release);
            }
        }
        Form::Bitmap(words) => {
            let (first, last) = (pages.start % REGION, (pages.end - 1) % REGION);
            let all = if member { u64::MAX } else { 0 };
            let blend = |word: &AtomicU64, bits: u64| {
                word.store(word.load(Relaxed) & !bits | all & bits, Release);
            };
            let (from_first, to_last) = (u64::MAX << (first % WORD), u64::MAX >> (!last % WORD));
            match &words[first / WORD..=last / WORD] {
                [head, middle @ .., tail] => {
                    blend(head, from_first);
                    middle.iter().for_each(|word| word.store(all, Release));
                    blend(tail, to_last);
                }
                only => blend(&only[0], from_first & to_last),
            }
        }
    }
    Some(())
}

/// Gives a region the next form, with the same members.
#[cold]
fn grow(slot: &AtomicU64, spare: &mut Spare) {
    let form = match Form::load(slot) {
        Form::Run(run) => {
            Form::Runs(spare.leak(Box::new(std::array::from_fn(|_| AtomicU32::new(run.0)))))
        }
        Form::Runs(runs) => {
            let runs = runs.each_ref().map(|run| Run(run.load(Relaxed)));
            let word =
                |index: usize| AtomicU64::new(runs[index * WORD / STRETCH].bits(index * WORD));
            Form::Bitmap(spare.take().write(std::array::from_fn(word)))
        }
        largest @ Form::Bitmap(_) => largest,
    };
    form.store(slot);
}
