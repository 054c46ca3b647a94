//! Which launches are watched, and what those teach about the later ones.
//!
//! A kernel that is launched from the same place, on the same grid and with the same numbers, is
//! taken to write the same bytes from each of its pointers.

use super::super::runs::Runs;
use crate::report::stack::Stack;
use omp_interop::base::ids::Address;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// A site is watched this often at first, and again when it launches something new or is suspected.
const RUNS_IN_A_ROW: u32 = 4;
/// After this many watches, only when the number of its runs is a power of two.
const MOST_WATCHES: u32 = 64;
/// It is given up after this many watches that did not end in time.
const MOST_FAILURES: u32 = 2;
const MOST_LESSONS: usize = 16;
const MOST_SITES: usize = 1 << 14;

/// A launch, as far as it decides what is written.
#[derive(PartialEq, Eq)]
pub struct Signature {
    pub site: usize,
    pub kernel: Address,
    /// The grid and the arguments, with each pointer counted from the first into its block.
    pub words: Vec<usize>,
}

/// What a kernel has changed, for each of its pointers, counted from [`BEFORE_POINTER`] bytes before
/// that pointer. Empty runs stand for writes that cannot be foreseen.
pub type Writes = Vec<Option<Arc<Runs>>>;
pub const BEFORE_POINTER: usize = 1 << 30;

#[derive(Default)]
struct Record {
    /// It keeps the key from being given to another stack.
    _stack: Arc<Stack>,
    runs: u64,
    watches: u32,
    failures: u32,
    wanted: u32,
    kernels: BTreeMap<Address, Course>,
}

/// The lessons of one kernel at one site.
#[derive(Default)]
struct Course {
    lessons: Vec<(Vec<usize>, Arc<Writes>)>,
    /// The words that have differed between runs which wrote the same, as a time or a factor does.
    is_idle: Vec<bool>,
    watches: u32,
}

#[derive(Default)]
pub struct Lessons(BTreeMap<usize, Record>);

pub fn key_of(stack: &Arc<Stack>) -> usize {
    Arc::as_ptr(stack).addr()
}

impl Lessons {
    /// Counts a run of the site, and tells whether to watch it.
    pub fn wants_a_watch(&mut self, stack: &Arc<Stack>) -> bool {
        if self.0.len() == MOST_SITES {
            self.0.clear();
        }
        let new = || Record {
            _stack: stack.clone(),
            wanted: RUNS_IN_A_ROW,
            ..Record::default()
        };
        let site = self.0.entry(key_of(stack)).or_insert_with(new);
        site.runs += 1;
        let is_due = site.wanted > 0 && site.watches < MOST_WATCHES
            || site.runs >= 64 && site.runs.is_power_of_two();
        let is_watched = is_due && site.failures < MOST_FAILURES;
        site.wanted = site.wanted.saturating_sub(1);
        site.watches += u32::from(is_watched);
        is_watched
    }

    pub fn failed(&mut self, site: usize) {
        self.0.entry(site).and_modify(|site| site.failures += 1);
    }

    pub fn suspect(&mut self, site: usize) {
        self.0
            .entry(site)
            .and_modify(|site| site.wanted = RUNS_IN_A_ROW);
    }

    /// What such a launch is known to write. If it is new, the site's next runs are watched.
    pub fn recall(&mut self, launch: &Signature) -> Option<Arc<Writes>> {
        let site = self.0.get_mut(&launch.site)?;
        let course = site.kernels.entry(launch.kernel).or_default();
        let found = course
            .position(&launch.words)
            .map(|at| course.lessons[at].1.clone());
        if found.is_none() && course.watches < MOST_LESSONS as u32 {
            site.wanted = RUNS_IN_A_ROW;
        }
        found
    }

    /// Gives all that is now known of such a launch.
    pub fn learn(&mut self, launch: &Signature, seen: Writes) -> Arc<Writes> {
        let Some(site) = self.0.get_mut(&launch.site) else {
            return seen.into();
        };
        let course = site.kernels.entry(launch.kernel).or_default();
        course.watches += 1;
        if let Some(at) = course.position(&launch.words) {
            let known = &mut course.lessons[at].1;
            let pairs = || known.iter().zip(&seen);
            let for_now = pairs()
                .map(|(old, new)| new.as_ref().or(old.as_ref()).cloned())
                .collect();
            *known = Arc::new(pairs().map(|(old, new)| safer(old, new)).collect());
            return Arc::new(for_now);
        }
        let is_alike = |(words, known): &&(Vec<usize>, Arc<Writes>)| {
            words.len() == launch.words.len()
                && seen.iter().any(Option::is_some)
                && known.iter().map(span).eq(seen.iter().map(span))
        };
        let seen = match course.lessons.iter().find(is_alike) {
            Some((words, _)) => {
                course.is_idle.resize(words.len(), false);
                for (is_idle, (old, new)) in course
                    .is_idle
                    .iter_mut()
                    .zip(words.iter().zip(&launch.words))
                {
                    *is_idle |= old != new;
                }
                return seen.into();
            }
            None => Arc::new(seen),
        };
        site.wanted = RUNS_IN_A_ROW - 1;
        course.lessons.truncate(MOST_LESSONS - 1);
        course
            .lessons
            .insert(0, (launch.words.clone(), seen.clone()));
        seen
    }

    pub fn forget(&mut self, is_gone: impl Fn(&Address) -> bool) {
        (self.0.values_mut()).for_each(|site| site.kernels.retain(|kernel, _| !is_gone(kernel)));
    }
}

impl Course {
    fn position(&self, words: &[usize]) -> Option<usize> {
        let agrees = |(index, (old, new)): (usize, (&usize, &usize))| {
            old == new || self.is_idle.get(index) == Some(&true)
        };
        (self.lessons.iter()).position(|(its, _)| {
            its.len() == words.len() && its.iter().zip(words).enumerate().all(agrees)
        })
    }
}

/// In whole words, because a write leaves some bytes of a number as they were.
fn span(runs: &Option<Arc<Runs>>) -> Option<Range<usize>> {
    let span = runs.as_ref()?.span();
    Some(span.start / 8..span.end.div_ceil(8))
}

/// Of what two like runs have changed, what the next one surely will. A write of the same value is
/// not seen, so no change says nothing.
fn safer(old: &Option<Arc<Runs>>, new: &Option<Arc<Runs>>) -> Option<Arc<Runs>> {
    let holds = |outer: &Range<usize>, inner: &Range<usize>| {
        outer.start <= inner.start && inner.end <= outer.end
    };
    match (span(old), span(new)) {
        _ if old.as_ref().is_some_and(|runs| runs.is_empty()) => old.clone(),
        (None, _) => new.clone(),
        (_, None) => old.clone(),
        (Some(a), Some(b)) if holds(&b, &a) => old.clone(),
        (Some(a), Some(b)) if holds(&a, &b) => new.clone(),
        // It goes by something in memory.
        _ => Some(Arc::default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Loop(Lessons, Arc<Stack>);

    impl Loop {
        /// Whether the run is watched, and what it is then taken to write.
        fn run(&mut self, words: &[usize], changes: Range<usize>) -> (bool, Option<Range<usize>>) {
            let launch = Signature {
                site: key_of(&self.1),
                kernel: Address(1),
                words: words.into(),
            };
            let is_watched = self.0.wants_a_watch(&self.1);
            let seen = Some(Arc::new(Runs::of(changes, 0))).filter(|runs| !runs.is_empty());
            let writes = match is_watched {
                true => Some(self.0.learn(&launch, vec![seen])),
                false => self.0.recall(&launch),
            };
            (
                is_watched,
                writes.and_then(|writes| Some(writes[0].as_ref()?.span())),
            )
        }
    }

    #[test]
    fn a_factor_that_changes_is_soon_known_not_to_matter_but_a_new_size_is_watched() {
        let mut site = Loop(Lessons::default(), Arc::default());
        let watches = (0..50)
            .filter(|&factor| site.run(&[80, factor], 0..80).0)
            .count();
        assert_eq!(
            (watches, site.run(&[80, 99], 0..0)),
            (4, (false, Some(0..80)))
        );
        assert_eq!(site.run(&[16, 99], 0..16), (false, None));
        assert_eq!(site.run(&[16, 99], 0..16), (true, Some(0..16)));
    }

    #[test]
    fn writes_that_move_with_the_same_arguments_are_not_predicted() {
        let mut site = Loop(Lessons::default(), Arc::default());
        let taken: Vec<_> = (0..6)
            .map(|step| site.run(&[], step * 8..step * 8 + 8).1)
            .collect();
        assert_eq!((&taken[3], &taken[5]), (&Some(24..32), &Some(0..0)));
    }

    #[test]
    fn the_watches_of_a_site_that_never_repeats_itself_are_bounded() {
        let mut site = Loop(Lessons::default(), Arc::default());
        let watches = (1..100_000)
            .filter(|&size| site.run(&[size], size * 8..size * 8 + 8).0)
            .count();
        assert!(watches < 80, "{watches}");
    }
}
