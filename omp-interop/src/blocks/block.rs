//! One piece of OpenMP's memory.

use super::life::{Life, Stage};
use super::pages::PAGE;
use crate::base::ids::{Address, Place, Runtime};
use std::fmt;
use std::ops::Range;

/// ROCr takes VRAM from the driver in multiples of this.
pub const VRAM_PIECE: usize = 2 << 20;

/// Where in ROCr a block came from, by handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Pool(u64),
    /// A `declare target` variable, inside this executable's data segment.
    Executable(u64),
}

/// What a wrapper must do about a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Adopt it first.
    Unadopted,
    /// HIP has a record of it.
    Adopted,
    /// OpenMP has freed it, so the call must not succeed through HIP's record.
    Parked,
    /// Nothing: it is refused or released.
    Ignored,
}

/// A copy of the registry's record at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub base: Address,
    pub size: usize,
    pub place: Place,
    pub runtime: Runtime,
    pub source: Source,
    pub life: Life,
}

impl Block {
    pub fn is_global(&self) -> bool {
        matches!(self.source, Source::Executable(_))
    }

    pub fn mark(&self) -> Mark {
        match self.life.stage {
            Stage::Seen | Stage::Adopting | Stage::Orphaned => Mark::Unadopted,
            Stage::Adopted => Mark::Adopted,
            Stage::Parked => Mark::Parked,
            Stage::Refused | Stage::Releasing | Stage::Released => Mark::Ignored,
        }
    }

    /// The numbers of the pages that it touches. Only variables share theirs.
    pub(super) fn pages(&self) -> Range<usize> {
        self.base.0 / PAGE..(self.base.0 + self.size).div_ceil(PAGE)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_global() { "global" } else { "block" };
        let (base, size, place) = (self.base, self.size, self.place);
        write!(f, "{what} {base} ({size} bytes on {place})")
    }
}
