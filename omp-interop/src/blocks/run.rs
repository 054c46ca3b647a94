//! A set of pages that fits in half a word.

use std::ops::Range;

/// The number of pages after which a run repeats.
pub const REGION: usize = 1 << 15;

/// Pages that follow one another, if a region is thought of as a circle: so it can also be all
/// but one gap, as between two large blocks. Zero is empty.
#[derive(Clone, Copy)]
pub struct Run(pub u32);

impl Run {
    fn new(first: usize, count: usize) -> Self {
        Self(((count << 16) | (first % REGION)) as u32)
    }

    fn uniform(member: bool) -> Self {
        Self::new(0, if member { REGION } else { 0 })
    }

    /// From `first` up to `end`, the long way round if need be.
    fn between(first: usize, end: usize) -> Self {
        Self::new(first, end.wrapping_sub(first) % REGION)
    }

    #[inline(always)]
    fn count(self) -> usize {
        self.0 as usize >> 16
    }

    #[inline(always)]
    pub fn contains(self, page: usize) -> bool {
        page.wrapping_sub(self.0 as usize) % REGION < self.count()
    }

    /// A bit for each of the 64 pages from `first` on.
    pub fn bits(self, first: usize) -> u64 {
        let all = if self.contains(first) { u64::MAX } else { 0 };
        let edges = self
            .edges(first)
            .filter(|edge| (first + 1..first + 64).contains(edge));
        edges.fold(all, |bits, edge| bits ^ (u64::MAX << (edge - first)))
    }

    /// The pages at which membership changes, in order, in the region of `page`.
    fn edges(self, page: usize) -> impl Iterator<Item = usize> {
        let [one, other] = [0, self.count()].map(|count| (self.0 as usize + count) % REGION);
        let edges = [one.min(other), one.max(other)].map(|edge| page / REGION * REGION + edge);
        edges.into_iter().filter(move |_| one != other)
    }

    /// What `span` holds once `pages`, which lie in it, are set to `member`; `None` if that is
    /// no run. `span` lies in one region, and the result says nothing about the rest of that.
    #[inline]
    pub fn with(self, span: Range<usize>, pages: Range<usize>, member: bool) -> Option<Self> {
        if pages == span {
            Some(Self::uniform(member))
        } else {
            self.with_part(span, pages, member)
        }
    }

    fn with_part(self, span: Range<usize>, pages: Range<usize>, member: bool) -> Option<Self> {
        let (mut edges, mut count) = ([0; 4], 0);
        let mut add = |edge, is_edge: bool| {
            if is_edge && span.start < edge && edge < span.end {
                edges[count] = edge;
                count += 1;
            }
        };
        (self.edges(span.start)).for_each(|edge| add(edge, edge < pages.start));
        add(
            pages.start,
            self.contains(pages.start.wrapping_sub(1)) != member,
        );
        add(pages.end, self.contains(pages.end) != member);
        (self.edges(span.start)).for_each(|edge| add(edge, edge > pages.end));
        let starts_inside = if pages.start == span.start {
            member
        } else {
            self.contains(span.start)
        };
        Some(match (starts_inside, &edges[..count]) {
            (_, []) => Self::uniform(starts_inside),
            (false, &[first]) => Self::between(first, span.end),
            (true, &[end]) => Self::between(span.start, end),
            (false, &[first, end]) | (true, &[end, first]) => Self::between(first, end),
            _ => return None,
        })
    }
}
