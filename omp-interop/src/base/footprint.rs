//! The bytes that a fill or a copy touches, counted from the pointer that it was given.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A run of bytes, or evenly spaced rows of them, or evenly spaced slices of such rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Footprint {
    /// Where the first row starts.
    pub start: usize,
    pub width: usize,
    pub rows: Repeat,
    pub slices: Repeat,
}

/// Something that comes `count` times, `pitch` bytes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Repeat {
    pub count: usize,
    pub pitch: usize,
}

impl Repeat {
    pub const ONCE: Self = Self { count: 1, pitch: 0 };

    /// The distance from the first repetition to the last.
    #[inline]
    fn reach(self) -> usize {
        self.pitch.saturating_mul(self.count.saturating_sub(1))
    }

    /// The start of the first repetition that ends after `point`, when the very first one is
    /// `length` bytes from `start`.
    fn first_ending_after(self, start: usize, length: usize, point: usize) -> Option<usize> {
        let Some(distance) = point.checked_sub(start.saturating_add(length)) else {
            return Some(start);
        };
        let index = distance.checked_div(self.pitch)? + 1;
        (index < self.count).then(|| start.saturating_add(index.saturating_mul(self.pitch)))
    }
}

impl From<usize> for Footprint {
    #[inline]
    fn from(bytes: usize) -> Self {
        Self::rows(0, bytes, 1)
    }
}

impl Footprint {
    /// `count` rows of `width` bytes, `pitch` bytes apart.
    #[inline]
    pub const fn rows(pitch: usize, width: usize, count: usize) -> Self {
        Self {
            start: 0,
            width,
            rows: Repeat { count, pitch },
            slices: Repeat::ONCE,
        }
    }

    /// The same shape, `offset` bytes further on.
    #[inline]
    pub const fn moved_by(mut self, offset: usize) -> Self {
        self.start = self.start.saturating_add(offset);
        self
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.width == 0 || self.rows.count == 0 || self.slices.count == 0
    }

    /// The offset just past the last byte, or 0 when no byte is touched.
    #[inline]
    pub fn end(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let last_slice = self.start.saturating_add(self.slices.reach());
        last_slice.saturating_add(self.slice_length())
    }

    #[inline]
    fn slice_length(&self) -> usize {
        self.rows.reach().saturating_add(self.width)
    }

    /// Whether the two have a byte in common. Rows that interleave do not.
    pub fn overlaps(&self, other: &Self) -> bool {
        let end = self.end().min(other.end());
        let mut point = self.start.max(other.start);
        while point < end {
            let (Some(own), Some(others)) = (self.row_after(point), other.row_after(point)) else {
                return false;
            };
            point = own.start.max(others.start);
            if point < own.end.min(others.end) {
                return true;
            }
        }
        false
    }

    /// The first row that ends after `point`.
    fn row_after(&self, point: usize) -> Option<Range<usize>> {
        let slice = (self.slices).first_ending_after(self.start, self.slice_length(), point)?;
        let row = self.rows.first_ending_after(slice, self.width, point)?;
        Some(row..row.saturating_add(self.width)).filter(|row| row.end > point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn bytes_of(footprint: &Footprint) -> BTreeSet<usize> {
        let starts = |repeat: Repeat| (0..repeat.count).map(move |index| index * repeat.pitch);
        starts(footprint.slices)
            .flat_map(|slice| starts(footprint.rows).map(move |row| slice + row))
            .flat_map(|row| row..row + footprint.width)
            .map(|offset| footprint.start + offset)
            .collect()
    }

    #[test]
    fn overlaps_and_ends_agree_with_listing_every_byte() {
        let mut all = Vec::new();
        for (start, width) in [(0, 0), (0, 2), (1, 1), (2, 2), (3, 1), (9, 3), (17, 4)] {
            for (pitch, rows) in [(0, 1), (4, 0), (4, 3), (5, 2)] {
                for (count, slice_pitch) in [(1, 0), (2, 16), (3, 12)] {
                    let mut footprint = Footprint::rows(pitch, width, rows).moved_by(start);
                    (footprint.slices.count, footprint.slices.pitch) = (count, slice_pitch);
                    all.push((footprint, bytes_of(&footprint)));
                }
            }
        }
        for (first, bytes) in &all {
            assert_eq!(first.end(), bytes.last().map_or(0, |last| last + 1));
            for (second, others) in &all {
                let expected = !bytes.is_disjoint(others);
                assert_eq!(first.overlaps(second), expected, "{first:?} {second:?}");
            }
        }
    }

    #[test]
    fn absurd_sizes_neither_overflow_nor_loop() {
        let huge = Footprint::rows(usize::MAX, usize::MAX, usize::MAX).moved_by(8);
        assert!(huge.overlaps(&Footprint::from(9)));
        assert!(!huge.overlaps(&Footprint::from(8)));
    }
}
