//! Shared virtual memory: ranges of the program's own pages that a GPU may use at the same address.
//! ROCr pins memory this way, and never takes the access back.

use std::ops::Range;

use rangemap::RangeMap;

use crate::settings::{MAX_GPUS, Settings};
use crate::{Errno, abi, topology};

const PREFERRED_PLACE: u32 = 0;
const PREFETCH_PLACE: u32 = 1;
const ACCESS: u32 = 2;
const NO_ACCESS: u32 = 4;
const SET_FLAGS: u32 = 5;
const CLEAR_FLAGS: u32 = 6;
const GRANULARITY: u32 = 7;

const NO_PLACE: u32 = u32::MAX;
const HOST_ACCESS_AND_COHERENT: u32 = 3;
const READ_ONLY: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Attributes {
    /// The preferred one, and that of the last prefetch. No page really moves.
    places: [u32; 2],
    /// `ACCESS`, `NO_ACCESS`, or the kind between them, which is access in place.
    access: [u32; MAX_GPUS],
    flags: u32,
    granularity: u32,
}

impl Attributes {
    fn new(xnack: bool) -> Self {
        Self {
            places: [NO_PLACE; 2],
            access: [if xnack { ACCESS } else { NO_ACCESS }; MAX_GPUS],
            flags: HOST_ACCESS_AND_COHERENT,
            granularity: 9,
        }
    }
}

#[derive(Default)]
pub struct Svm(RangeMap<u64, Attributes>);

impl Svm {
    pub fn opens(&self, address: u64, gpu: usize, write: bool) -> bool {
        let allows =
            |it: &Attributes| it.access[gpu] != NO_ACCESS && !(write && it.flags & READ_ONLY != 0);
        self.0.get(&address).is_some_and(allows)
    }

    pub fn forget(&mut self, range: Range<u64>) {
        self.0.remove(range);
    }

    /// All of the range, in pieces with equal attributes.
    fn pieces(&self, range: &Range<u64>, xnack: bool) -> Vec<(Range<u64>, Attributes)> {
        let known = self.0.overlapping(range);
        let known =
            known.map(|(piece, &it)| (piece.start.max(range.start)..piece.end.min(range.end), it));
        known
            .chain(self.0.gaps(range).map(|gap| (gap, Attributes::new(xnack))))
            .collect()
    }

    pub fn set(
        &mut self,
        range: &Range<u64>,
        list: &[abi::SvmAttribute],
        settings: &Settings,
        xnack: bool,
    ) -> Result<(), Errno> {
        for (piece, mut it) in self.pieces(range, xnack) {
            for &abi::SvmAttribute { kind, value } in list {
                match kind {
                    PREFERRED_PLACE | PREFETCH_PLACE => it.places[kind as usize] = value,
                    ACCESS..=NO_ACCESS => {
                        it.access[topology::gpu_index(settings, value).ok_or(libc::EINVAL)?] = kind
                    }
                    SET_FLAGS => it.flags |= value,
                    CLEAR_FLAGS => it.flags &= !value,
                    GRANULARITY => it.granularity = value.min(63),
                    _ => return Err(libc::EINVAL),
                }
            }
            self.0.insert(piece, it);
        }
        Ok(())
    }

    /// Each answer is what holds for the whole range.
    pub fn get(
        &self,
        range: &Range<u64>,
        list: &mut [abi::SvmAttribute],
        settings: &Settings,
        xnack: bool,
    ) -> Result<(), Errno> {
        let pieces = self.pieces(range, xnack);
        let all = || pieces.iter().map(|(_, it)| it);
        let common = |of: &dyn Fn(&Attributes) -> u32, otherwise| {
            let first = of(&pieces[0].1);
            if all().all(|it| of(it) == first) {
                first
            } else {
                otherwise
            }
        };
        for abi::SvmAttribute { kind, value } in list {
            match *kind {
                PREFERRED_PLACE | PREFETCH_PLACE => {
                    *value = common(&|it| it.places[*kind as usize], NO_PLACE)
                }
                ACCESS..=NO_ACCESS => {
                    let gpu = topology::gpu_index(settings, *value).ok_or(libc::EINVAL)?;
                    *kind = common(&|it| it.access[gpu], NO_ACCESS);
                }
                SET_FLAGS => *value = all().fold(!0, |flags, it| flags & it.flags),
                CLEAR_FLAGS => *value = all().fold(!0, |flags, it| flags & !it.flags),
                GRANULARITY => *value = all().fold(!0, |least, it| least.min(it.granularity)),
                _ => return Err(libc::EINVAL),
            }
        }
        Ok(())
    }
}
