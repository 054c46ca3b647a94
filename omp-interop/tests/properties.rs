//! The page set, the tree and the registry against plain models, on random inputs.

use omp_interop::base::ids::{Address, Gpu, Place, Runtime};
use omp_interop::blocks::index::Index;
use omp_interop::blocks::pages::{PAGE, PageSet, Spare};
use omp_interop::blocks::registry::{Registry, State};
use omp_interop::blocks::tree::Tree;
use omp_interop::blocks::{Block, Change, Life, Mark, Source, Stage};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex};

const ROOT: usize = 256;

fn registry_without_tables() -> (Registry<ROOT>, &'static Index<ROOT>) {
    let index = &*Box::leak(Box::<Index<ROOT>>::default());
    let state = Mutex::new(State::new());
    (Registry::new(index, state, Condvar::new(), 0.into()), index)
}

fn empty_registry() -> (Registry<ROOT>, &'static Index<ROOT>) {
    let (registry, index) = registry_without_tables();
    registry.start(Box::leak(Box::default()));
    (registry, index)
}

/// Numbers on and beside small multiples of these powers of two.
fn near(shifts: &'static [u32]) -> impl Strategy<Value = usize> {
    (
        select(shifts),
        0..3_usize,
        select(&[0, 1, 2, 2, 2, 3, 4][..]),
    )
        .prop_map(|(shift, count, odd)| ((count << shift) + odd).saturating_sub(2))
}

/// Ranges of pages that end near the edges of words, stretches and regions, and overlap freely.
fn pages() -> impl Strategy<Value = Range<usize>> {
    let number = || near(&[0, 6, 10, 15]);
    (number(), number(), number()).prop_map(|(a, b, length)| a + b..a + b + length)
}

/// Addresses that share prefixes of every length.
fn address() -> impl Strategy<Value = Address> {
    let number = || near(&[0, 4, 12, 16, 28, 32, 46]);
    (number(), number()).prop_map(|(a, b)| Address(a + b))
}

/// Blocks that follow one another: whole pages from a pool, or packed like variables.
fn layout() -> impl Strategy<Value = Vec<Block>> {
    let length = || near(&[0, 0, 6, 6, 12, 18, 22, 27]);
    vec((length(), length(), any::<bool>()), 1..24).prop_map(|blocks| {
        let mut next = PAGE;
        let place = |(gap, size, is_global): (usize, usize, bool)| {
            let (unit, source) = if is_global {
                (1, Source::Executable(3))
            } else {
                (PAGE, Source::Pool(7))
            };
            let (base, size) = (Address((next + gap).next_multiple_of(unit)), size.max(1));
            next = (base.0 + size).next_multiple_of(unit);
            Block {
                base,
                size,
                place: Place::Host,
                runtime: Runtime::LLVM,
                source,
                life: Life::NEW,
            }
        };
        blocks.into_iter().map(place).collect()
    })
}

trait Enter {
    fn enter(&self, block: Block) -> bool;
}

impl Enter for Registry<ROOT> {
    fn enter(&self, block: Block) -> bool {
        // SAFETY: no outcome of this registry is given back to ROCr.
        unsafe { self.add(block) }
    }
}

fn adopt(registry: &Registry<ROOT>, base: Address) {
    for change in [Change::Claim, Change::HandOver, Change::Recorded] {
        registry.apply(base, change).unwrap();
    }
}

/// The registry is exact, and the index errs only on a page that such a block touches.
fn assert_agrees(
    registry: &Registry<ROOT>,
    index: &Index<ROOT>,
    all: &[Block],
    marks: &[Option<Mark>],
) {
    let mark_in = |bytes: Range<usize>| {
        let touches = move |block: &Block| {
            block.base.0 < bytes.end && bytes.start < block.base.0 + block.size
        };
        (all.iter().zip(marks)).filter_map(move |(block, mark)| mark.filter(|_| touches(block)))
    };
    for block in all {
        let (start, end) = (block.base.0, block.base.0 + block.size);
        let edges = [start, start.midpoint(end), end, end.next_multiple_of(PAGE)];
        for at in edges.into_iter().flat_map(|edge| [edge - 1, edge]) {
            let (address, mark) = (Address(at), mark_in(at..at + 1).next());
            assert!(
                !index.needs_no_work(address, false) || mark != Some(Mark::Unadopted),
                "at {address}"
            );
            assert_eq!(registry.mark(address), mark, "at {address}");
            let on_page = || mark_in(at / PAGE * PAGE..(at / PAGE + 1) * PAGE);
            let has_work =
                mark != Some(Mark::Adopted) && on_page().any(|mark| mark == Mark::Unadopted);
            assert_eq!(
                index.needs_no_work(address, false),
                !has_work,
                "at {address}"
            );
            assert_eq!(
                index.needs_no_work(address, true),
                on_page().next().is_none(),
                "at {address}"
            );
        }
    }
}

const CHANGES: [Change; 12] = {
    use Change::*;
    [
        Claim, HandOver, Recorded, Failed, Postponed, OmpFree, Reuse, Release, Unrecorded, Disown,
        HipFree, Reset,
    ]
};

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_page_is_as_it_was_last_set(changes in vec((pages(), any::<bool>()), 1..16)) {
        let (set, mut spare) = (PageSet::<ROOT>::default(), Spare::NONE);
        let edges = changes.iter().flat_map(|(pages, _)| [pages.start, pages.end]);
        let slots = |edge: usize| [0, 6, 10, 15].map(|shift| [edge >> shift << shift, ((edge >> shift) + 1) << shift]);
        let probes: Vec<_> = edges.flat_map(slots).flatten().flat_map(|page| [page.saturating_sub(1), page]).collect();
        for (done, (pages, member)) in changes.iter().enumerate() {
            set.set(pages.clone(), *member, &mut spare);
            for page in &probes {
                let last = changes[..=done].iter().rfind(|(pages, _)| pages.contains(page));
                assert_eq!(set.contains(Address(page * PAGE)), last.is_some_and(|last| last.1), "page {page}");
            }
        }
    }

    #[test]
    fn the_tree_is_an_ordered_map(steps in vec((address(), address(), any::<bool>()), 1..200)) {
        let (mut tree, mut model) = (Tree::new(), BTreeMap::new());
        for (step, (address, other, inserts)) in steps.into_iter().enumerate() {
            if inserts {
                prop_assert_eq!(tree.insert(address, step), !model.contains_key(&address));
                model.entry(address).or_insert(step);
            } else {
                // Mostly one that is there.
                let address = model.range(address..).next().map_or(address, |entry| *entry.0);
                prop_assert_eq!(tree.get_mut(address), model.get_mut(&address));
                prop_assert_eq!(tree.remove_if(address, |_| false), None);
                prop_assert_eq!(tree.remove_if(address, |_| true), model.remove(&address));
                prop_assert_eq!(tree.get_mut(address), None);
            }
            prop_assert_eq!(tree.get_mut(other), model.get_mut(&other));
            let below = model.range(..=other).next_back().map(|(address, step)| (*address, *step));
            prop_assert_eq!(tree.last_up_to(other).copied(), below);
        }
        prop_assert_eq!(tree.iter().copied().collect::<BTreeMap<_, _>>(), model);
    }

    /// The second layout lands on the nodes that the first has left behind.
    #[test]
    fn blocks_have_exact_bounds(layouts in [layout(), layout()], fates in vec(0..4, 24)) {
        let (registry, index) = empty_registry();
        for all in layouts {
            let mut marks = vec![Some(Mark::Unadopted); all.len()];
            all.iter().for_each(|block| assert!(registry.enter(*block)));
            prop_assert!(all.iter().all(|block| !index.needs_no_work(block.base, false)));
            for ((block, mark), fate) in all.iter().zip(&mut marks).zip(&fates) {
                *mark = match fate {
                    0 => *mark,
                    1 if !registry.forget_if_unused(block.base) => None,
                    1 => registry.apply(block.base, Change::OmpFree).and(None),
                    _ => {
                        adopt(&registry, block.base);
                        Some(Mark::Adopted)
                    }
                };
            }
            assert_agrees(&registry, index, &all, &marks);
            // A reset takes some records away again.
            for ((block, mark), _) in all.iter().zip(&mut marks).zip(&fates).filter(|pair| *pair.1 == 3) {
                registry.apply(block.base, Change::Reset).unwrap();
                *mark = Some(Mark::Unadopted);
            }
            assert_agrees(&registry, index, &all, &marks);
            registry.clear();
            assert_agrees(&registry, index, &all, &vec![None; all.len()]);
        }
    }

    #[test]
    fn any_address_can_be_looked_up(all in layout(), address in PageSet::<ROOT>::END..) {
        let (registry, index) = empty_registry();
        all.iter().for_each(|block| assert!(registry.enter(*block)));
        for address in [address, usize::MAX, 0].map(Address) {
            prop_assert_eq!(registry.find(address), None);
            prop_assert!(!registry.forget_if_unused(address));
            prop_assert!(index.needs_no_work(address, true));
        }
    }

    #[test]
    fn without_tables_every_call_asks_the_registry(all in layout()) {
        let (registry, index) = registry_without_tables();
        prop_assert!(index.needs_no_work(all[0].base, true));
        for block in all {
            prop_assert!(registry.enter(block));
            prop_assert_eq!(registry.mark(block.base), Some(Mark::Unadopted));
            prop_assert!(!index.needs_no_work(block.base, false));
        }
    }

    /// Changes come in any order, possible or not. The model counts only who holds the memory.
    #[test]
    fn memory_goes_back_once_and_only_when_nobody_holds_it(
        changes in prop::collection::vec(select(&CHANGES[..]), 0..120),
    ) {
        let (registry, _) = empty_registry();
        let (base, size, place) = (Address(1 << 21), 5000, Place::Host);
        let (runtime, source) = (Runtime::GCC, Source::Pool(7));
        let new = Block { base, size, place, runtime, source, life: Life::NEW };
        prop_assert!(registry.enter(new));
        let (mut openmp_holds, mut hip_holds, mut adopting) = (true, 0, false);
        for change in changes {
            let outcome = match change {
                Change::Reuse => registry.reuse(place, source, size, runtime),
                _ => registry.apply(base, change).map(|block| *block),
            };
            let Some(block) = outcome else {
                let is_owed = match change {
                    Change::OmpFree => openmp_holds,
                    Change::HipFree => hip_holds > 0,
                    Change::Recorded | Change::Failed | Change::Postponed => adopting,
                    _ => false,
                };
                prop_assert!(!is_owed, "{change:?} was refused");
                continue;
            };
            match change {
                Change::OmpFree => prop_assert!(std::mem::replace(&mut openmp_holds, false)),
                Change::Reuse => prop_assert!(!std::mem::replace(&mut openmp_holds, true)),
                Change::Claim => prop_assert!(!std::mem::replace(&mut adopting, true)),
                Change::Recorded | Change::Failed | Change::Postponed => adopting = false,
                Change::HandOver => hip_holds += 1,
                Change::HipFree => hip_holds -= 1,
                Change::Disown => {
                    let late_frees = std::iter::repeat_with(|| registry.take_late_free(base));
                    let count = late_frees.take_while(|&is_late| is_late).count();
                    prop_assert_eq!(count, std::mem::take(&mut hip_holds));
                }
                Change::Release | Change::Unrecorded | Change::Reset => {}
            }
            let stage = block.life.stage;
            prop_assert_eq!(block.life.is_live(), openmp_holds);
            prop_assert_eq!(block.life.is_over(), !openmp_holds && hip_holds == 0 && !adopting);
            prop_assert_eq!(registry.has_parked(), stage == Stage::Parked);
            let mark = registry.mark(base.plus(size - 1));
            prop_assert_eq!(mark.is_none(), block.life.is_over());
            prop_assert!(mark != Some(Mark::Adopted) || hip_holds > 0);
            if block.life.is_over() {
                registry.enter(new);
                openmp_holds = true;
            }
        }
    }
}

#[test]
fn a_block_over_the_limit_goes_first_and_then_the_oldest() {
    const MIB: usize = 1 << 20;
    let (registry, index) = empty_registry();
    let (place, source) = (Place::Gpu(Gpu(0)), Source::Pool(7));
    let (runtime, life) = (Runtime::LLVM, Life::NEW);
    for (base, size) in [
        (2 * MIB, 100),
        (3 * MIB, 100),
        (4 * MIB, 100),
        (8 * MIB, 3 * MIB),
    ] {
        let base = Address(base);
        registry.enter(Block {
            base,
            size,
            place,
            runtime,
            source,
            life,
        });
        adopt(&registry, base);
        registry.apply(base, Change::OmpFree).unwrap();
        assert!(!index.needs_no_work(base, false));
    }
    let beyond = |limit| -> Vec<_> {
        let bases = registry.parked_beyond(place, limit).into_iter();
        bases.map(|base| base.0 / MIB).collect()
    };
    assert_eq!(beyond(4 * MIB), [0; 0]);
    assert_eq!(beyond(3 * MIB + PAGE), [2, 3]);
    assert_eq!(beyond(MIB), [8]);
    assert_eq!(beyond(0), [8, 2, 3, 4]);
}
