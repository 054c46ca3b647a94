use crate::fake::{Fake, GPU, stream};
use omp_interop::base::ids::Address;
use omp_interop::blocks::returns::{self, Tally};
use omp_interop::blocks::{Change, Stage};
use omp_interop::engine::adopt::Failure;
use omp_interop::engine::release::Due;
use omp_interop::hip::Status;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

const FIRST: Address = Address(0x100_0000);
const SECOND: Address = Address(0x200_0000);

fn fake() -> Fake {
    Fake::with_blocks(&[FIRST.0, SECOND.0])
}

fn adopt(fake: &Fake, address: Address) -> Option<(Stage, Result<(), Failure>)> {
    let attempt = fake.engine().adopt(address, Some(stream(0x600)));
    attempt.map(|(block, result)| (block.life.stage, result))
}

/// The first block has been used in HIP, and freed by OpenMP.
fn with_freed_block() -> (Fake, Due) {
    let fake = fake();
    adopt(&fake, FIRST);
    fake.registry.apply(FIRST, Change::OmpFree).unwrap();
    (fake, [(GPU, [FIRST].into())].into())
}

#[test]
fn a_block_gets_one_record_at_its_base_and_takes_no_queue() {
    let fake = fake();
    assert_eq!(adopt(&fake, FIRST.plus(99)), Some((Stage::Adopted, Ok(()))));
    assert_eq!(adopt(&fake, FIRST), None);
    assert_eq!(*fake.hip.records.borrow(), [FIRST]);
    assert_eq!(fake.hip.streams_made.get(), 0);
}

#[test]
fn a_refusal_is_final_unless_a_capture_caused_it() {
    for (status, stage, second_try) in [
        (Status::OUT_OF_MEMORY, Stage::Refused, None),
        (
            Status::CAPTURE_UNSUPPORTED,
            Stage::Seen,
            Some((Stage::Adopted, Ok(()))),
        ),
    ] {
        let fake = fake();
        fake.hip.allocation_fails_with.set(Some(status));
        assert_eq!(
            adopt(&fake, FIRST),
            Some((stage, Err(Failure::Hip(status))))
        );
        fake.hip.allocation_fails_with.set(None);
        assert_eq!(adopt(&fake, FIRST), second_try);
    }
}

#[test]
fn memory_that_hip_takes_for_itself_is_freed_again() {
    let fake = fake();
    fake.hip.asks_for_another_size.set(true);
    assert_eq!(
        adopt(&fake, FIRST),
        Some((Stage::Refused, Err(Failure::NotTaken)))
    );
    assert_eq!(*fake.hip.records.borrow(), []);
    assert_eq!(*fake.hip.given_back.borrow(), []);
}

#[test]
fn a_block_that_is_freed_during_its_adoption_is_left_to_be_released() {
    let fake = fake();
    fake.hip.freed_meanwhile.set(Some(FIRST));
    assert_eq!(adopt(&fake, FIRST), Some((Stage::Parked, Ok(()))));
}

#[test]
fn a_release_takes_one_barrier_even_if_hip_holds_the_memory() {
    for is_held in [false, true] {
        let (fake, mut due) = with_freed_block();
        fake.hip.holds_memory.set(is_held);
        assert!(fake.engine().release(&mut due));
        assert_eq!(*fake.hip.given_back.borrow(), [FIRST]);
        assert_eq!(
            (fake.hip.barriers.get(), fake.registry.find(FIRST)),
            (1, None)
        );
        assert_eq!(fake.registry.take_late_free(FIRST), is_held);
    }
}

#[test]
fn beside_an_observer_held_memory_waits_for_hip() {
    let (fake, mut due) = with_freed_block();
    fake.hip.holds_memory.set(true);
    fake.hip.is_observed.set(true);
    assert!(fake.engine().release(&mut due));
    assert_eq!(*fake.hip.given_back.borrow(), []);
    assert!(
        fake.registry
            .apply(FIRST, Change::HipFree)
            .unwrap()
            .life
            .is_over()
    );
}

#[test]
fn memory_that_another_thread_is_giving_back_is_waited_for() {
    let (fake, _) = with_freed_block();
    let (start, is_back) = (Tally::now(), AtomicBool::new(false));
    let outcome = fake.registry.apply(FIRST, Change::HipFree).unwrap();
    assert_eq!(fake.registry.find(FIRST), None);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(20));
            is_back.store(true, SeqCst);
            drop(outcome);
        });
        returns::wait();
        assert!(is_back.load(SeqCst));
    });
    assert_ne!(Tally::now(), start);
}

#[test]
fn a_capture_puts_a_release_off_until_it_ends() {
    let (fake, mut due) = with_freed_block();
    fake.hip.is_capturing.set(true);
    assert!(!fake.engine().release(&mut due));
    assert_eq!(fake.registry.find(FIRST).unwrap().life.stage, Stage::Parked);
    fake.hip.is_capturing.set(false);
    assert!(fake.engine().release(&mut due));
    assert_eq!(*fake.hip.given_back.borrow(), [FIRST]);
}

#[test]
fn an_adoption_is_not_handed_a_record_whose_barrier_is_held() {
    let (fake, mut due) = with_freed_block();
    fake.hip.barrier_is_held.set(true);
    assert!(!fake.engine().release(&mut due));
    assert_eq!(adopt(&fake, SECOND), Some((Stage::Adopted, Ok(()))));
    fake.hip.barrier_is_held.set(false);
    assert!(fake.engine().release(&mut due));
    assert_eq!(*fake.hip.records.borrow(), [SECOND]);
    assert_eq!(*fake.hip.given_back.borrow(), [FIRST]);
}
