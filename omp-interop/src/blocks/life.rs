//! A block's life, as a state machine with no side effects.

/// What each owner believes about a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// OpenMP's alone: HIP has no record of it.
    Seen,
    /// OpenMP's alone for good: HIP could not take it.
    Refused,
    /// One thread is having HIP build its record; other users wait.
    Adopting,
    /// Freed by OpenMP in the middle of its adoption.
    Orphaned,
    /// Both runtimes know it.
    Adopted,
    /// Freed by OpenMP, which can still get it back. HIP has its record.
    Parked,
    /// HIP's record is being removed.
    Releasing,
    /// Given up by both. The memory goes back to ROCr as soon as HIP holds it no more.
    Released,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// A thread sets out to adopt the block.
    Claim,
    /// HIP asked ROCr for memory and was handed this block.
    HandOver,
    /// The adopting call succeeded.
    Recorded,
    /// The adopting call failed.
    Failed,
    /// HIP cannot make a record just now.
    Postponed,
    OmpFree,
    /// OpenMP asks for a block of this size again.
    Reuse,
    /// The shim sets out to remove HIP's record.
    Release,
    /// That is done.
    Unrecorded,
    /// The memory goes back to ROCr now, and HIP's frees of it will be ignored.
    Disown,
    /// HIP frees the memory that it was handed. This can come long after the record went.
    HipFree,
    /// `hipDeviceReset` has removed HIP's record.
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Life {
    pub stage: Stage,
    /// HIP objects that will each free the memory once. A reset can leave one behind, kept
    /// alive by a graph or a texture, beside the object of a later adoption.
    pub(super) holds: u16,
}

impl Life {
    pub const NEW: Self = Self {
        stage: Stage::Seen,
        holds: 0,
    };

    /// The state after `change`, or `None` where the change cannot happen.
    pub fn after(self, change: Change) -> Option<Self> {
        use {Change::*, Stage::*};
        let holds = match change {
            HandOver => self.holds.checked_add(1)?,
            HipFree => self.holds.checked_sub(1)?,
            Disown => 0,
            _ => self.holds,
        };
        let stage = match (self.stage, change) {
            (Seen, Claim) => Adopting,
            (stage @ (Adopting | Orphaned), HandOver) => stage,
            (Adopting, Recorded) | (Parked, Reuse) => Adopted,
            (Adopting, Failed) => Refused,
            (Adopting, OmpFree) => Orphaned,
            (Orphaned, Recorded) | (Adopted, OmpFree) => Parked,
            (Orphaned, Failed | Postponed) | (Seen | Refused, OmpFree) => Released,
            (Parked, Release) => Releasing,
            (Releasing, Unrecorded) | (Parked | Releasing, Reset) | (Released, Disown) => Released,
            (Adopted, Reset) | (Adopting, Postponed) => Seen,
            (stage, HipFree) => stage,
            _ => return None,
        };
        // A record cannot outlive HIP's last hold on the memory.
        let stage = match stage {
            Adopted if holds == 0 => Seen,
            Parked | Releasing if holds == 0 => Released,
            stage => stage,
        };
        Some(Self { stage, holds })
    }

    /// Whether both owners have let go, so that the memory must go back to ROCr.
    pub fn is_over(self) -> bool {
        self.stage == Stage::Released && self.holds == 0
    }

    /// Whether OpenMP has not freed the block.
    pub fn is_live(self) -> bool {
        !matches!(
            self.stage,
            Stage::Orphaned | Stage::Parked | Stage::Releasing | Stage::Released
        )
    }
}
