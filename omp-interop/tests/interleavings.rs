//! The registry's own source under `loom`, which tries every interleaving of the threads.

#![allow(dead_code)]

#[path = "../src/ids.rs"]
mod ids;
#[path = "../src/blocks/life.rs"]
mod life;
#[path = "../src/blocks/map.rs"]
mod map;
#[path = "../src/blocks/nursery.rs"]
mod nursery;
#[path = "../src/blocks/registry.rs"]
mod registry;

mod sync {
    pub use loom::sync::atomic::AtomicU64;
    pub use loom::sync::{Condvar, Mutex, MutexGuard};
}

use ids::{Address, Gpu, Place, Runtime};
use life::{Event, Life, Stage};
use loom::thread::spawn;
use map::{AddressMap, Mark};
use registry::{Block, Index, Records, Registry, Source};
use std::sync::Arc;

const PLACE: Place = Place::Gpu(Gpu(0));
const POOL: Source = Source::Pool(1);
/// One slot of the root each, so that a model has few atomics.
const SIZE: usize = 1 << 30;
const BASE: Address = Address(SIZE);

type Shared = Arc<Registry<4>>;

fn block(base: Address, size: usize) -> Block {
    Block {
        base,
        size,
        place: PLACE,
        runtime: Runtime::Llvm,
        source: POOL,
        life: Life::NEW,
    }
}

fn empty() -> (Shared, &'static AddressMap<4>) {
    let index = &*Box::leak(Box::<Index<4>>::default());
    let registry = Registry::new(
        index,
        sync::Mutex::new(Records::new()),
        sync::Condvar::new(),
    );
    (Arc::new(registry), &index.map)
}

fn seen() -> (Shared, &'static AddressMap<4>) {
    let (registry, map) = empty();
    assert!(registry.add(block(BASE, SIZE)));
    (registry, map)
}

/// Whether this thread did the adopting.
fn adopt(registry: &Shared) -> bool {
    let claimed = registry.claim(BASE.plus(100)).is_some();
    if claimed {
        registry.apply(BASE, Event::HandOver).unwrap();
        registry.apply(BASE, Event::Recorded).unwrap();
    }
    claimed
}

fn ends_life(registry: &Shared, event: Event) -> bool {
    registry
        .apply(BASE, event)
        .is_some_and(|block| block.life.is_over())
}

fn race<A: Send + 'static, B>(
    registry: &Shared,
    other: impl FnOnce(&Shared) -> A + Send + 'static,
    own: impl FnOnce(&Shared) -> B,
) -> (A, B) {
    let shared = registry.clone();
    let thread = spawn(move || other(&shared));
    let own = own(registry);
    (thread.join().unwrap(), own)
}

#[test]
fn one_of_the_first_users_adopts_and_all_find_it_adopted() {
    loom::model(|| {
        let (registry, map) = seen();
        let first_use = move |registry: &Shared| {
            let mark = || map.get(BASE).unwrap().mark();
            let adopted_it = mark() == Mark::Unadopted && adopt(registry);
            assert_eq!(mark(), Mark::Adopted);
            adopted_it
        };
        let (one, other) = race(&registry, first_use, first_use);
        assert_ne!(one, other);
    });
}

#[test]
fn a_free_during_adoption_never_returns_what_hip_holds() {
    loom::model(|| {
        let (registry, _) = seen();
        let (adopted, returned) = race(&registry, adopt, |r| ends_life(r, Event::OmpFree));
        assert_ne!(adopted, returned);
        assert_eq!(registry.parked_bytes(PLACE), if adopted { SIZE } else { 0 });
    });
}

#[test]
fn a_parked_block_is_reused_or_released_and_never_both() {
    loom::model(|| {
        let (registry, _) = seen();
        adopt(&registry);
        registry.apply(BASE, Event::OmpFree).unwrap();
        let release =
            |r: &Shared| r.apply(BASE, Event::Release).is_some() && ends_life(r, Event::HipFree);
        let (reused, released) = race(&registry, |r| r.reuse(POOL, SIZE).is_some(), release);
        assert_ne!(reused, released);
        let stage = registry.find(BASE).map(|block| block.life.stage);
        assert_eq!(stage, reused.then_some(Stage::Adopted));
        assert_eq!(registry.parked_bytes(PLACE), 0);
    });
}

#[test]
fn whichever_owner_lets_go_last_returns_the_memory() {
    loom::model(|| {
        let (registry, map) = seen();
        adopt(&registry);
        let by_hip = |r: &Shared| {
            let at_reset = ends_life(r, Event::Reset);
            ends_life(r, Event::HipFree) || at_reset
        };
        let (hip, openmp) = race(&registry, by_hip, |r| ends_life(r, Event::OmpFree));
        assert_ne!(hip, openmp);
        assert_eq!(map.get(BASE), None);
    });
}

#[test]
fn a_loan_and_an_adoption_do_not_overwrite_each_other() {
    loom::model(|| {
        let (registry, map) = seen();
        race(&registry, adopt, |_| map.set_loan(BASE, 5));
        let leaf = map.get(BASE).unwrap();
        assert_eq!((leaf.mark(), leaf.loan()), (Mark::Adopted, 5));
    });
}

#[test]
fn a_reader_sees_a_new_block_whole_or_not_at_all() {
    loom::model(|| {
        let (registry, map) = seen();
        let small = Address(2 * SIZE + 4096);
        let read = move |_: &Shared| {
            (
                map.get(small.plus(9)).map(|leaf| leaf.id()),
                map.get(small.plus(10)),
            )
        };
        let ((inside, past_the_end), _) =
            race(&registry, read, |r| assert!(r.add(block(small, 10))));
        assert!(matches!(inside, None | Some(1)));
        assert_eq!(past_the_end, None);
    });
}

#[test]
fn a_new_block_that_is_freed_while_others_look_leaves_nothing() {
    loom::model(|| {
        let (registry, map) = empty();
        let allocate_and_free = |r: &Shared| {
            r.add_quickly(block(BASE, SIZE));
            // As the hook does it.
            assert!(
                r.remove_quickly(BASE) || r.mark(BASE).is_some() && ends_life(r, Event::OmpFree)
            );
        };
        race(&registry, |r| r.find(Address(8)), allocate_and_free);
        assert_eq!((registry.find(BASE), map.get(BASE)), (None, None));
    });
}

#[test]
fn a_new_block_and_its_loan_survive_the_move_to_the_map() {
    loom::model(|| {
        let (registry, _) = empty();
        registry.add_quickly(block(BASE, SIZE));
        let (found, ()) = race(&registry, |r| r.find(BASE.plus(1)), |r| r.set_loan(BASE, 3));
        assert_eq!(found, Some(block(BASE, SIZE)));
        assert_eq!(registry.loan(BASE), Some(3));
    });
}

#[test]
fn two_new_blocks_get_two_slots() {
    loom::model(|| {
        let (registry, _) = empty();
        let second = Block {
            place: Place::Host,
            runtime: Runtime::Gcc,
            ..block(BASE.plus(SIZE), SIZE)
        };
        race(
            &registry,
            move |r| r.add_quickly(second),
            |r| r.add_quickly(block(BASE, SIZE)),
        );
        assert_eq!(registry.find(BASE), Some(block(BASE, SIZE)));
        assert_eq!(registry.find(second.base), Some(second));
    });
}
