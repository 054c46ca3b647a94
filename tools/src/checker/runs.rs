//! Scattered bytes, as a short list of footprints.

use omp_interop::base::footprint::Footprint;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Beyond this many footprints, those in the middle are left out.
const MOST: usize = 64;

/// Rows in rising order. Every byte in them is one of the set, which may have more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Runs {
    parts: Vec<Footprint>,
    /// Whether the set has more bytes between its first and its last.
    pub has_more: bool,
}

impl Runs {
    /// The positions that are `marked`, and each gap of at most `widest_gap` between two of them.
    pub fn of(marked: impl Iterator<Item = usize>, widest_gap: usize) -> Self {
        let (mut runs, mut run) = (Self::default(), None::<Range<usize>>);
        for position in marked {
            match &mut run {
                Some(run) if position - run.end <= widest_gap => run.end = position + 1,
                _ => {
                    _ = run
                        .replace(position..position + 1)
                        .map(|ended| runs.push(ended))
                }
            }
        }
        if let Some(last) = run {
            runs.push(last)
        }
        runs
    }

    fn push(&mut self, run: Range<usize>) {
        if let Some(last) = self.parts.last_mut().filter(|last| last.width == run.len()) {
            if last.rows.count == 1 {
                last.rows.pitch = run.start - last.start;
            }
            if run.start == last.start + last.rows.count * last.rows.pitch {
                return last.rows.count += 1;
            }
        }
        if self.parts.len() == MOST {
            self.parts.remove(MOST / 2);
            self.has_more = true;
        }
        self.parts
            .push(Footprint::from(run.len()).moved_by(run.start));
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// From the first byte to the last.
    pub fn span(&self) -> Range<usize> {
        self.parts.first().map_or(0, |it| it.start)..self.parts.last().map_or(0, Footprint::end)
    }

    pub fn parts(&self) -> impl Iterator<Item = Footprint> {
        self.parts.iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_one_footprint_and_narrow_gaps_close() {
        let column = Runs::of((0..1000).flat_map(|row| [row * 64 + 8, row * 64 + 11]), 2);
        assert_eq!(
            Vec::from_iter(column.parts()),
            [Footprint::rows(64, 4, 1000).moved_by(8)]
        );
        assert!(!column.has_more);
    }

    #[test]
    fn irregular_bytes_keep_their_ends_and_gain_none() {
        let is_marked = |position: &usize| position.count_ones().is_multiple_of(3);
        let runs = Runs::of((1..100_000).filter(is_marked), 0);
        assert!(runs.has_more && runs.parts().count() == MOST);
        assert_eq!(runs.span(), 7..(1..100_000).rfind(is_marked).unwrap() + 1);
        for unmarked in (1..100_000).filter(|position| !is_marked(position)) {
            assert!(
                !runs
                    .parts()
                    .any(|part| part.overlaps(&Footprint::from(1).moved_by(unmarked)))
            );
        }
    }
}
