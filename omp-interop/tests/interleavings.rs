//! The registry's own source under `loom`, which tries every interleaving of the threads.

#![allow(dead_code)]

#[path = "../src/blocks/block.rs"]
mod block;
#[path = "../src/base/ids.rs"]
pub mod ids;
#[path = "../src/blocks/index.rs"]
mod index;
#[path = "../src/blocks/life.rs"]
mod life;
#[path = "../src/blocks/pages.rs"]
mod pages;
#[path = "../src/blocks/parked.rs"]
mod parked;
#[path = "../src/blocks/records.rs"]
mod records;
#[path = "../src/blocks/registry.rs"]
mod registry;
#[path = "../src/blocks/returns.rs"]
mod returns;
#[path = "../src/blocks/run.rs"]
mod run;
#[path = "../src/blocks/tree.rs"]
mod tree;

mod base {
    pub(crate) use crate::ids;
}

mod sync {
    pub use loom::sync::atomic::{AtomicU32, AtomicU64};
    pub use loom::sync::{Condvar, Mutex, MutexGuard};

    pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }
}

use block::{Block, Mark, Source};
use ids::{Address, Gpu, Place, Runtime};
use index::Index;
use life::{Change, Life, Stage};
use loom::thread::spawn;
use registry::{Registry, State};
use std::sync::Arc;

const GRANULES: usize = 16;
const PLACE: Place = Place::Gpu(Gpu(0));
const POOL: Source = Source::Pool(1);
/// One slot of the root each, so that a model has few atomics.
const SIZE: usize = 1 << 27;
const BASE: Address = Address(SIZE);

type Shared = Arc<Registry<4>>;

fn block(base: Address, size: usize) -> Block {
    Block {
        base,
        size,
        place: PLACE,
        runtime: Runtime::LLVM,
        source: POOL,
        life: Life::NEW,
    }
}

fn empty() -> (Shared, &'static Index<4>) {
    let index = &*Box::leak(Box::<Index<4>>::default());
    let state = sync::Mutex::new(State::new());
    let registry = Registry::new(index, state, sync::Condvar::new(), sync::AtomicU64::new(0));
    registry.start(Box::leak(Box::default()));
    (Arc::new(registry), index)
}

fn seen() -> (Shared, &'static Index<4>) {
    let (registry, index) = empty();
    assert!(registry.enter(block(BASE, SIZE)));
    assert_eq!(registry.mark(BASE), Some(Mark::Unadopted));
    (registry, index)
}

trait Enter {
    fn enter(&self, block: Block) -> bool;
}

impl Enter for Registry<4> {
    fn enter(&self, block: Block) -> bool {
        // SAFETY: no outcome of this registry is given back to ROCr.
        unsafe { self.add(block) }
    }
}

/// Whether this thread did the adopting.
fn adopt(registry: &Shared) -> bool {
    let claimed = registry.claim(BASE.plus(100)).is_some();
    if claimed {
        registry.apply(BASE, Change::HandOver).unwrap();
        registry.apply(BASE, Change::Recorded).unwrap();
    }
    claimed
}

fn ends_life(registry: &Shared, change: Change) -> bool {
    registry
        .apply(BASE, change)
        .is_some_and(|block| block.life.is_over())
}

/// A thread that only reads must be `other`: as `own` it runs first, and loom takes a writer's
/// own load of a word for the last access to it.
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
        let (registry, index) = seen();
        let first_use = move |registry: &Shared| {
            let adopted_it = !index.needs_no_work(BASE, false) && adopt(registry);
            assert_eq!(registry.mark(BASE), Some(Mark::Adopted));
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
        let (adopted, returned) = race(&registry, adopt, |r| ends_life(r, Change::OmpFree));
        assert_ne!(adopted, returned);
        assert_eq!(registry.parked().len(), usize::from(adopted));
    });
}

#[test]
fn a_parked_block_is_reused_or_released_and_never_both() {
    loom::model(|| {
        let (registry, _) = seen();
        adopt(&registry);
        registry.apply(BASE, Change::OmpFree).unwrap();
        let release =
            |r: &Shared| r.apply(BASE, Change::Release).is_some() && ends_life(r, Change::HipFree);
        let (reused, released) = race(
            &registry,
            |r| r.reuse(PLACE, POOL, SIZE, Runtime::GCC).is_some(),
            release,
        );
        assert_ne!(reused, released);
        let stage = registry.find(BASE).map(|block| block.life.stage);
        assert_eq!(stage, reused.then_some(Stage::Adopted));
        let runtime = registry.find(BASE).map(|block| block.runtime);
        assert_eq!(runtime, reused.then_some(Runtime::GCC));
        assert_eq!(registry.parked(), []);
    });
}

#[test]
fn whichever_owner_lets_go_last_returns_the_memory() {
    loom::model(|| {
        let (registry, index) = seen();
        adopt(&registry);
        let by_hip = |r: &Shared| {
            let at_reset = ends_life(r, Change::Reset);
            ends_life(r, Change::HipFree) || at_reset
        };
        let (hip, openmp) = race(&registry, by_hip, |r| ends_life(r, Change::OmpFree));
        assert_ne!(hip, openmp);
        assert_eq!(registry.find(BASE), None);
        assert!(index.needs_no_work(BASE, true));
    });
}

#[test]
fn a_blocking_call_never_misses_a_block_that_is_being_adopted() {
    loom::model(|| {
        let (registry, index) = seen();
        let (needs_no_work, _) = race(&registry, move |_| index.needs_no_work(BASE, true), adopt);
        assert!(!needs_no_work);
    });
}

#[test]
fn a_routine_and_an_adoption_do_not_overwrite_each_other() {
    loom::model(|| {
        let (registry, _) = seen();
        race(&registry, adopt, |r| r.set_allocated_by(BASE, 5));
        assert_eq!(registry.mark(BASE), Some(Mark::Adopted));
        assert_eq!(registry.allocated_by(BASE), Some(5));
    });
}

#[test]
fn a_reader_keeps_its_answers_while_a_region_changes_form() {
    fn body() {
        let (registry, index) = empty();
        let page = |number: usize| BASE.plus(number * 4096);
        let add = move |r: &Shared, number| {
            assert!(r.enter(block(page(number), 10)) && r.find(page(number)).is_some());
        };
        add(&registry, 1);
        let read = move |_: &Shared| assert!(!index.needs_no_work(page(1), false));
        race(&registry, read, |r| add(r, 3));
        let settled = [0, 1, 2, 3, 4].map(|number| index.needs_no_work(page(number), true));
        assert_eq!(settled, [true, false, true, false, true]);
    }
    // A bitmap is built on the stack, and loom's are small.
    let roomy = || loom::thread::Builder::new().stack_size(1 << 20);
    loom::model(move || roomy().spawn(body).unwrap().join().unwrap());
}

#[test]
fn a_young_block_is_never_taken_for_settled() {
    loom::model(|| {
        let (registry, index) = empty();
        let other = BASE.plus(SIZE);
        registry.enter(block(other, SIZE));
        let free_and_ask = move |r: &Shared| {
            assert!(!r.forget_if_unused(other));
            r.find(Address(8))
        };
        let allocate_and_call = |r: &Shared| {
            r.enter(block(BASE, SIZE));
            assert!(!index.needs_no_work(BASE.plus(1), false));
        };
        race(&registry, free_and_ask, allocate_and_call);
    });
}

#[test]
fn a_young_block_that_is_freed_while_others_look_leaves_nothing() {
    loom::model(|| {
        let (registry, index) = empty();
        let allocate_and_free = |r: &Shared| {
            r.enter(block(BASE, SIZE));
            assert!(!r.forget_if_unused(BASE));
        };
        race(&registry, |r| r.find(Address(8)), allocate_and_free);
        assert!(index.needs_no_work(BASE, true));
        assert_eq!(registry.find(BASE), None);
    });
}

#[test]
fn the_short_free_and_an_adoption_never_both_take_a_block() {
    loom::model(|| {
        let (registry, _) = seen();
        let (adopted, kept) = race(&registry, adopt, |r| r.forget_if_unused(BASE));
        assert_eq!(adopted, kept);
    });
}

#[test]
fn a_young_block_keeps_its_routine_as_it_ages() {
    loom::model(|| {
        let (registry, _) = empty();
        let young = Block {
            place: Place::Host,
            runtime: Runtime::GCC,
            ..block(BASE, SIZE)
        };
        registry.enter(young);
        let (found, ()) = race(
            &registry,
            |r| r.find(BASE.plus(1)),
            |r| r.set_allocated_by(BASE, 3),
        );
        assert_eq!(found, Some(young));
        assert_eq!(registry.allocated_by(BASE), Some(3));
    });
}
