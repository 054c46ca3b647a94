//! A fill or copy of any shape in one form, which the CPU can carry out.

use super::params::{Pitched, Triple};
use crate::base::ids::Address;

/// The first byte of a box of memory, and the distances between its rows and its slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct End {
    pub address: Address,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl End {
    /// The box of `size` whose corner is `at` in `memory`.
    pub fn within(mut memory: Pitched, at: Triple, size: Triple) -> Self {
        // HIP takes a pitch or a height of zero to mean that there are no gaps.
        if memory.pitch == 0 {
            memory.pitch = size.x;
        }
        if memory.height == 0 {
            memory.height = size.y;
        }
        Self {
            address: memory.address.plus(memory.offset_of(at)),
            row_pitch: memory.pitch,
            slice_pitch: memory.pitch.saturating_mul(memory.height),
        }
    }

    fn rows((address, row_pitch): (Address, usize)) -> Self {
        Self {
            address,
            row_pitch,
            slice_pitch: 0,
        }
    }

    pub fn row(self, slice: usize, row: usize) -> Address {
        self.address
            .plus(slice.wrapping_mul(self.slice_pitch))
            .plus(row.wrapping_mul(self.row_pitch))
    }

    /// The last byte of a box of `size`. `None` for an empty box, and for one that HIP refuses.
    pub fn last_byte(self, size: Triple) -> Option<Address> {
        let rows = (size.y.checked_sub(1)?).checked_mul(self.row_pitch)?;
        let slices = (size.z.checked_sub(1)?).checked_mul(self.slice_pitch)?;
        let in_slice = rows.checked_add(size.x.checked_sub(1)?)?;
        let last = self.address.0.checked_add(slices.checked_add(in_slice)?)?;
        let overlaps = self.row_pitch < size.x || size.z > 1 && self.slice_pitch <= in_slice;
        (!self.address.is_null() && !overlaps).then_some(Address(last))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Memory(End),
    /// These bytes, over and over from the start of each row.
    Pattern([u8; 4]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub target: End,
    pub source: Source,
    /// Bytes, rows and slices.
    pub size: Triple,
}

impl Transfer {
    pub fn linear(target: Address, source: Address, bytes: usize) -> Option<Self> {
        Self::rows((target, bytes), (source, bytes), bytes, 1)
    }

    /// Each end is an address and a pitch.
    pub fn rows(
        target: (Address, usize),
        source: (Address, usize),
        x: usize,
        y: usize,
    ) -> Option<Self> {
        Self::boxed(End::rows(target), End::rows(source), Triple { x, y, z: 1 })
    }

    pub fn boxed(target: End, source: End, size: Triple) -> Option<Self> {
        Some(Self {
            target,
            source: Source::Memory(source),
            size,
        })
    }

    /// Fills `count` elements with `value`, which has 1, 2 or 4 bytes.
    pub fn fill(target: Address, value: &[u8], count: usize) -> Option<Self> {
        let bytes = count.checked_mul(value.len())?;
        Self::fill_rows((target, bytes), value, bytes, 1)
    }

    /// The width `x` is in bytes.
    pub fn fill_rows(target: (Address, usize), value: &[u8], x: usize, y: usize) -> Option<Self> {
        matches!(value.len(), 1 | 2 | 4).then(|| Self {
            target: End::rows(target),
            source: Source::Pattern(std::array::from_fn(|index| value[index % value.len()])),
            size: Triple { x, y, z: 1 },
        })
    }

    pub fn fill_box(target: Pitched, value: u8, size: Triple) -> Option<Self> {
        (target.pitch != 0).then(|| Self {
            target: End::within(target, Triple::default(), size),
            source: Source::Pattern([value; 4]),
            size,
        })
    }

    /// `None` for a fill.
    pub fn source_end(&self) -> Option<End> {
        match self.source {
            Source::Memory(end) => Some(end),
            Source::Pattern(_) => None,
        }
    }

    pub fn ends(&self) -> impl Iterator<Item = End> {
        std::iter::once(self.target).chain(self.source_end())
    }

    pub fn has_rows(&self) -> bool {
        self.size.y > 1 || self.size.z > 1
    }

    /// Whether it moves at least one byte, in a shape that HIP accepts.
    pub fn is_sound(&self) -> bool {
        self.ends().all(|end| end.last_byte(self.size).is_some())
    }

    /// # Safety
    /// The CPU may write the target and read the source.
    pub unsafe fn run(&self) {
        let Triple { x: width, y, z } = self.size;
        for (slice, row) in (0..z).flat_map(|slice| (0..y).map(move |row| (slice, row))) {
            let target = self.target.row(slice, row);
            // SAFETY: the caller vouches for each row.
            unsafe {
                match self.source {
                    Source::Memory(source) => {
                        libc::memmove(target.as_ptr(), source.row(slice, row).as_ptr(), width);
                    }
                    Source::Pattern(pattern) => repeat(target.as_ptr().cast(), width, pattern),
                }
            }
        }
    }
}

/// # Safety
/// `start` has `bytes` writable bytes.
unsafe fn repeat(start: *mut u8, bytes: usize, pattern: [u8; 4]) {
    // SAFETY: every write lies within those bytes, and an array of bytes needs no alignment.
    unsafe {
        if pattern == [pattern[0]; 4] {
            return start.write_bytes(pattern[0], bytes);
        }
        (0..bytes / 4).for_each(|index| start.cast::<[u8; 4]>().add(index).write(pattern));
        (bytes / 4 * 4..bytes).for_each(|index| start.add(index).write(pattern[index % 4]));
    }
}
