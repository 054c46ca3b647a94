//! The address map and the registry against plain models, on random inputs.

use omp_interop::blocks::map::{AddressMap, Extent, Leaf};
use omp_interop::blocks::registry::{Index, Records, Registry};
use omp_interop::blocks::{Block, Event, Life, Mark, Source, Stage};
use omp_interop::ids::{Address, Place, Runtime};
use proptest::prelude::*;
use proptest::sample::select;
use std::sync::{Condvar, Mutex};

const ROOT: usize = 64;

fn empty_map() -> AddressMap<ROOT> {
    AddressMap::default()
}

/// Lengths near the span of every level.
fn length() -> impl Strategy<Value = usize> {
    (select(&[0, 6, 12, 16, 21, 30][..]), 0..3_usize, 0..5_usize)
        .prop_map(|(shift, count, odd)| ((count << shift) + odd).saturating_sub(2))
}

/// Blocks that follow one another: whole pages from a pool, or packed like variables.
fn layout() -> impl Strategy<Value = Vec<Extent>> {
    prop::collection::vec((length(), length(), any::<bool>()), 1..12).prop_map(|blocks| {
        let mut next = 4096_usize;
        let place = |(gap, size, owns_pages): (usize, usize, bool)| {
            let unit = if owns_pages { 4096 } else { 1 };
            let start = (next + gap).next_multiple_of(unit);
            let end = start + size.max(1);
            next = end.next_multiple_of(unit);
            Extent {
                bytes: start..end,
                owns_pages,
            }
        };
        blocks.into_iter().map(place).collect()
    })
}

fn assert_agrees(map: &AddressMap<ROOT>, all: &[Extent], present: impl Fn(usize) -> bool) {
    for Extent { bytes, .. } in all {
        let page_end = bytes.end.next_multiple_of(4096);
        let edges = [
            bytes.start,
            bytes.start.midpoint(bytes.end),
            bytes.end,
            page_end,
        ];
        for address in edges.into_iter().flat_map(|edge| [edge - 1, edge]) {
            let holder = all
                .iter()
                .position(|extent| extent.bytes.contains(&address));
            let found = map.get(Address(address)).map(|leaf| leaf.id() as usize);
            assert_eq!(found, holder.filter(|&id| present(id)), "at {address:#x}");
            let is_unadopted = map.get(Address(address)).map(Leaf::mark) == Some(Mark::Unadopted);
            assert!(map.may_be_unadopted(Address(address)) || !is_unadopted);
        }
    }
}

const EVENTS: [Event; 9] = {
    use Event::*;
    [
        Claim, HandOver, Recorded, Failed, OmpFree, Reuse, Release, HipFree, Reset,
    ]
};

#[test]
fn a_page_among_unadopted_ones_is_settled_by_its_hint() {
    let map = empty_map();
    let page = |number: usize| Extent {
        bytes: number * 4096..number * 4096 + 256,
        owns_pages: true,
    };
    for number in 16..32 {
        map.set(&page(number), Some(Leaf::new(0, Mark::Unadopted)));
    }
    map.set(&page(20), Some(Leaf::new(0, Mark::Adopted)));
    map.set(&page(31), None);
    let settled = (15..33).filter(|number| !map.may_be_unadopted(Address(number * 4096)));
    assert_eq!(settled.collect::<Vec<_>>(), [15, 20, 31, 32]);
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    /// The second layout lands on the nodes that the first has left behind.
    #[test]
    fn the_map_has_exact_bounds(layouts in [layout(), layout()], removed: u16) {
        let map = empty_map();
        for all in layouts {
            for (id, extent) in all.iter().enumerate() {
                map.set(extent, Some(Leaf::new(id as u32, Mark::Unadopted)));
            }
            assert_agrees(&map, &all, |_| true);
            let stays = |id| removed >> id & 1 == 0;
            // Some are left unadopted, beside neighbours that change.
            for (id, extent) in all.iter().enumerate().filter(|&(id, _)| !stays(id) || id % 3 != 0) {
                map.set(extent, stays(id).then(|| Leaf::new(id as u32, Mark::Adopted)));
            }
            assert_agrees(&map, &all, stays);
            all.iter().for_each(|extent| map.set(extent, None));
            assert_agrees(&map, &all, |_| false);
        }
    }

    #[test]
    fn any_address_can_be_looked_up(address: usize) {
        prop_assert_eq!(empty_map().get(Address(address)), None);
    }

    /// Events come in any order, possible or not. The model counts only who holds the memory.
    #[test]
    fn memory_goes_back_once_and_only_when_nobody_holds_it(
        events in prop::collection::vec(select(&EVENTS[..]), 0..120),
    ) {
        let index = &*Box::leak(Box::<Index<ROOT>>::default());
        let registry = Registry::new(index, Mutex::new(Records::new()), Condvar::new());
        let (base, size, place) = (Address(1 << 21), 5000, Place::Host);
        let (runtime, source) = (Runtime::Gcc, Source::Pool(7));
        let new = Block { base, size, place, runtime, source, life: Life::NEW };
        prop_assert!(registry.add(new));
        let (mut openmp_holds, mut hip_holds, mut adopting) = (true, 0, false);
        for event in events {
            let outcome = match event {
                Event::Reuse => registry.reuse(source, size),
                _ => registry.apply(base, event),
            };
            let Some(block) = outcome else {
                let is_owed = match event {
                    Event::OmpFree => openmp_holds,
                    Event::HipFree => hip_holds > 0,
                    Event::Recorded | Event::Failed => adopting,
                    _ => false,
                };
                prop_assert!(!is_owed, "{event:?} was refused");
                continue;
            };
            match event {
                Event::OmpFree => prop_assert!(std::mem::replace(&mut openmp_holds, false)),
                Event::Reuse => prop_assert!(!std::mem::replace(&mut openmp_holds, true)),
                Event::Claim => prop_assert!(!std::mem::replace(&mut adopting, true)),
                Event::Recorded | Event::Failed => adopting = false,
                Event::HandOver => hip_holds += 1,
                Event::HipFree => hip_holds -= 1,
                Event::Release | Event::Reset => {}
            }
            let stage = block.life.stage;
            prop_assert_eq!(block.life.is_live(), openmp_holds);
            prop_assert_eq!(block.life.is_over(), !openmp_holds && hip_holds == 0 && !adopting);
            prop_assert_eq!(registry.parked_bytes(place), if stage == Stage::Parked { 8192 } else { 0 });
            let mark = registry.mark(base.plus(size - 1));
            prop_assert_eq!(mark.is_none(), block.life.is_over());
            prop_assert!(mark != Some(Mark::Adopted) || hip_holds > 0);
            if block.life.is_over() {
                registry.add_quickly(new);
                openmp_holds = true;
            }
        }
    }
}
