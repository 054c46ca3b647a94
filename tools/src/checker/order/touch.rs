//! What an operation does to one block, and how much of that is known.

use super::super::runs::Runs;
use omp_interop::base::footprint::{Footprint, Repeat};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Mode {
    Read,
    Write,
    /// A kernel has the pointer, and nothing says what it does with it.
    MayWrite,
    Free,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Touch {
    /// The block's base. Zero stands for all pageable host memory, where maps are zero-copy.
    pub block: usize,
    /// What it may touch, counted from that base.
    pub bytes: Footprint,
    pub mode: Mode,
    pub known: Known,
    /// For a kernel, the position of the pointer among its own.
    pub pointer: Option<usize>,
}

/// Which of those bytes it surely touches.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Known {
    All,
    Nothing,
    /// It reads the first word, at least. Of that, a write may be seen to change one byte only.
    FirstWord,
    /// These, with the first of them at the start of the bytes, and so many times over.
    Runs(Arc<Runs>, Repeat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    None,
    Possible,
    Certain,
}

impl Touch {
    pub fn exact(block: usize, bytes: Footprint, mode: Mode) -> Self {
        Self {
            block,
            bytes,
            mode,
            known: Known::All,
            pointer: None,
        }
    }

    pub fn conflict_with(&self, other: &Self) -> Conflict {
        if (self.mode, other.mode) == (Mode::Read, Mode::Read) || !self.bytes.overlaps(&other.bytes)
        {
            return Conflict::None;
        }
        let shares_a_byte = self
            .known_parts()
            .any(|own| other.known_parts().any(|its| own.overlaps(&its)));
        let surely_writes = |touch: &Self| matches!(touch.mode, Mode::Write | Mode::Free);
        match shares_a_byte {
            true if surely_writes(self) || surely_writes(other) => Conflict::Certain,
            false if self.is_wholly_known() && other.is_wholly_known() => Conflict::None,
            _ => Conflict::Possible,
        }
    }

    pub fn is_wholly_known(&self) -> bool {
        match &self.known {
            Known::All => true,
            Known::Nothing | Known::FirstWord => false,
            Known::Runs(runs, _) => !runs.has_more,
        }
    }

    pub fn known_parts(&self) -> impl Iterator<Item = Footprint> {
        let start = self.bytes.start;
        let (one, many) = match &self.known {
            Known::All => (Some(self.bytes), None),
            Known::Nothing => (None, None),
            Known::FirstWord => (
                Some(Footprint::from(self.bytes.width.min(8 - start % 8)).moved_by(start)),
                None,
            ),
            Known::Runs(runs, repeat) => (None, Some((runs, *repeat))),
        };
        let placed = many.into_iter().flat_map(move |(runs, slices)| {
            let first = runs.span().start;
            runs.parts().map(move |part| Footprint {
                start: start + part.start - first,
                slices,
                ..part
            })
        });
        one.into_iter().chain(placed)
    }
}
