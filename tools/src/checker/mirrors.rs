//! Which copy of mapped data is the newer, as far as that decides whether MPI was given the wrong one.
//! All addresses are the device's.

use super::order::{Known, Mode, Touch};
use super::races::Operation;
use omp_interop::base::ids::Address;
use omp_interop::entry::zero_copy;
use rangemap::{RangeMap, RangeSet};
use std::ops::Range;

/// Beyond this many ranges, a table starts again.
const MOST_RANGES: usize = 1 << 14;

#[derive(Default)]
pub struct Mirrors {
    /// What a GPU may have written since it was last copied to the host or from it.
    newer_on_device: RangeSet<usize>,
    /// What has been copied to the host, and not sent since. The host's copy is then meant.
    staged: RangeSet<usize>,
    /// What MPI has received into the host's copy, with the call, and any kernel that may have used it.
    received: RangeMap<usize, (Operation, Option<Operation>)>,
    /// The host memory that constructs have named, where maps are zero-copy.
    zero_copy: RangeSet<usize>,
}

/// A kernel has used the device's copy of what this call had received into the host's.
pub struct Stale {
    pub address: Address,
    pub receiver: Operation,
    pub user: Operation,
}

impl Mirrors {
    pub fn note_map(&mut self, host: Address, size: usize) {
        if zero_copy::is_on() && size > 0 {
            if self.zero_copy.len() == MOST_RANGES {
                self.zero_copy.clear();
            }
            self.zero_copy.insert(host.0..host.0.saturating_add(size));
        }
    }

    /// The zero-copy map that holds the address, or the section there of this length.
    pub fn zero_copy_map(&self, address: Address, length: Option<usize>) -> Option<Range<usize>> {
        let map = self.zero_copy.get(&address.0)?;
        Some(length.map_or(map.clone(), |length| {
            address.0..map.end.min(address.0 + length)
        }))
    }

    /// An operation other than MPI's has this touch. Only a kernel's can have a pointer.
    pub fn touched(&mut self, touch: &Touch, operation: impl Fn() -> Operation) -> Option<Stale> {
        let bytes = Some(touch.block + touch.bytes.start..touch.block + touch.bytes.end())
            .filter(|it| !it.is_empty())?;
        if [
            self.newer_on_device.len(),
            self.staged.len(),
            self.received.len(),
        ]
        .contains(&MOST_RANGES)
        {
            *self = Self {
                zero_copy: std::mem::take(&mut self.zero_copy),
                ..Self::default()
            };
        }
        match (touch.mode, touch.known == Known::All) {
            (Mode::Read, _) => {}
            (Mode::Free, _) => {
                self.settle(&bytes);
                return self.replace(bytes);
            }
            (_, is_exact) => {
                if self
                    .newer_on_device
                    .get(&bytes.start)
                    .is_none_or(|it| it.end < bytes.end)
                {
                    self.newer_on_device.insert(bytes.clone());
                }
                if is_exact {
                    self.received.remove(bytes.clone());
                }
            }
        }
        touch.pointer?;
        let (its, (receiver, _)) = self.received.overlapping(&bytes).next()?;
        let (its, receiver) = (its.clone(), receiver.clone());
        let stale = omp_interop::base::footprint::Footprint::from(its.len())
            .moved_by(its.start.saturating_sub(touch.block));
        if !touch.known_parts().any(|part| part.overlaps(&stale)) {
            self.received.insert(its, (receiver, Some(operation())));
            return None;
        }
        self.received.remove(its.clone());
        Some(Stale {
            address: Address(its.start),
            receiver,
            user: operation(),
        })
    }

    /// These bytes have been copied to the host, or else from it.
    pub fn copied(&mut self, bytes: Range<usize>, is_to_host: bool) {
        if !bytes.is_empty() {
            self.settle(&bytes);
            self.received.remove(bytes.clone());
            self.staged.extend(is_to_host.then_some(bytes));
        }
    }

    /// MPI sends the host's copy. Tells whether the device's may be the one that was meant.
    pub fn may_be_stale(&mut self, bytes: &Range<usize>) -> bool {
        let is_meant = self.staged.overlaps(bytes);
        if is_meant {
            self.settle(bytes);
        }
        self.newer_on_device.overlaps(bytes)
    }

    pub fn receive(&mut self, bytes: Range<usize>, receiver: Operation) -> Option<Stale> {
        self.settle(&bytes);
        let stale = self.replace(bytes.clone());
        self.received.insert(bytes, (receiver, None));
        stale
    }

    fn settle(&mut self, bytes: &Range<usize>) {
        self.newer_on_device.remove(bytes.clone());
        self.staged.remove(bytes.clone());
    }

    /// What was received here will never reach the device, although a kernel has had the array.
    fn replace(&mut self, bytes: Range<usize>) -> Option<Stale> {
        let stale = self
            .received
            .overlapping(&bytes)
            .find_map(|(its, (receiver, user))| {
                Some(Stale {
                    address: Address(its.start),
                    receiver: receiver.clone(),
                    user: user.clone()?,
                })
            });
        self.received.remove(bytes);
        stale
    }
}
