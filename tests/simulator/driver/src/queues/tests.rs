//! Synthetic packets on queues that the test polls itself.

use super::*;
use crate::memory::tests::{space, vram};

const RING: u64 = 0x10000;
const RING_BYTES: u32 = 256;
const READ_POINTER: u64 = 0x11080;
const WRITE_POINTER: u64 = 0x11038;
const DATA: u64 = 0x12000;
const UNMAPPED: u64 = 0x20000;
const AQL_INVALID: u64 = 1;

struct Bench {
    space: AddressSpace,
    queues: Queues,
    events: Events,
}

impl Bench {
    fn new(kind: u32) -> Self {
        let (mut space, mut queues) = (space(), Queues::default());
        vram(&mut space, RING, 3 * PAGE);
        let mut request = abi::CreateQueue {
            ring: RING,
            write_pointer: WRITE_POINTER,
            read_pointer: READ_POINTER,
            doorbell_offset: 0,
            ring_bytes: RING_BYTES,
            gpu_id: 0,
            kind,
            percentage: 100,
            priority: 0,
            queue_id: 0,
        };
        queues.create(0, &mut request, space.physical()).unwrap();
        Self {
            space,
            queues,
            events: Events::default(),
        }
    }

    fn memory(&self) -> View<'_> {
        self.space.view(0)
    }

    fn run(&mut self) {
        while self
            .queues
            .poll(&self.space, &self.events, &mut Core::new())
        {}
    }

    fn ring(&mut self, doorbell: u64) {
        self.space.physical().doorbell(0, 0).store(doorbell, SeqCst);
        self.run();
    }

    fn submit_sdma(&mut self, words: &[u64]) {
        let start = self.memory().load64(READ_POINTER).unwrap();
        for (index, &word) in (0..).zip(words) {
            let place = RING + (start + 4 * index) % u64::from(RING_BYTES);
            self.memory().store32(place, word as u32).unwrap();
        }
        self.ring(start + 4 * words.len() as u64);
    }

    fn write_aql(&self, index: u64, words: [u64; 8]) {
        for (offset, word) in (0..).step_by(8).zip(words) {
            self.memory()
                .store64(RING + 64 * index + offset, word)
                .unwrap();
        }
        self.memory().store64(WRITE_POINTER, index + 1).unwrap();
    }

    /// The event's data, if it is set.
    fn event(&self, event_id: u32) -> Option<abi::EventData> {
        let mut wanted = [abi::EventData {
            event_id,
            ..Default::default()
        }];
        let set = self
            .events
            .wait(&mut wanted, false, Duration::ZERO)
            .unwrap();
        wanted.into_iter().find(|_| set)
    }
}

#[test]
fn sdma_waits_at_a_poll_and_then_fills_copies_and_signals() {
    let mut bench = Bench::new(abi::QUEUE_SDMA);
    let event = bench.events.create(abi::EVENT_SIGNAL, true).unwrap();
    let (flag, sum) = (DATA + 64, DATA + 72);
    let packets: [&[u64]; 5] = [
        &[1 << 31 | 3 << 28 | 8, flag, 0, 1, 0xff, 0],
        &[2 << 30 | 11, DATA, 0, 0x0403_0201, 4],
        &[1, 4, 0, DATA + 1, 0, DATA + 16, 0],
        &[47 << 25 | 10, sum, 0, 5, 0, 0, 0, 0],
        &[6, event.into()],
    ];
    bench.submit_sdma(&packets.concat());
    assert_eq!(bench.memory().load64(DATA), Ok(0));
    assert!(bench.event(event).is_none());
    bench.memory().store32(flag, 0x101).unwrap();
    bench.run();
    assert_eq!(bench.memory().read(DATA + 4), Ok([1, 2, 3, 4, 0]));
    assert_eq!(bench.memory().read(DATA + 16), Ok([2, 3, 4, 1, 2, 0]));
    assert_eq!(bench.memory().load64(sum), Ok(5));
    assert!(bench.event(event).is_some());
}

#[test]
fn sdma_copies_a_rectangle_after_the_ring_wraps() {
    let mut bench = Bench::new(abi::QUEUE_SDMA);
    bench.submit_sdma(&[0; 64]);
    bench
        .memory()
        .store64(DATA, u64::from_le_bytes([1, 2, 3, 4, 5, 6, 7, 8]))
        .unwrap();
    let (source, target) = ([DATA, 0, 1, 3 << 13, 0], [DATA + 16, 0, 0, 2 << 13, 0]);
    bench.submit_sdma(&[&[4 << 8 | 1][..], &source, &target, &[1 << 16 | 1, 0]].concat());
    assert_eq!(bench.memory().read(DATA + 16), Ok([2, 3, 0, 6, 7, 0]));
}

#[test]
fn a_page_fault_is_reported_and_stops_the_queues() {
    let mut bench = Bench::new(abi::QUEUE_SDMA);
    let event = bench.events.create(abi::EVENT_MEMORY, true).unwrap();
    bench.submit_sdma(&[5, UNMAPPED + 8, 0, 1, 5, DATA, 0, 1]);
    let fault = bench.event(event).unwrap().fault;
    assert_eq!(
        (fault.address, fault.not_present, fault.gpu_id),
        (UNMAPPED, 1, topology::gpu_id(0))
    );
    assert_eq!(bench.memory().load32(DATA), Ok(0));
}

#[test]
fn barriers_wait_for_their_signals_and_complete_in_order() {
    let mut bench = Bench::new(abi::QUEUE_AQL);
    let event = bench.events.create(abi::EVENT_SIGNAL, true).unwrap();
    let (awaited, completion) = (DATA, DATA + 64);
    for (place, value) in [
        (awaited + 8, 1),
        (completion + 8, 2),
        (completion + 16, DATA),
        (completion + 24, event.into()),
    ] {
        bench.memory().store64(place, value).unwrap();
    }
    bench.write_aql(0, [3, 0, 0, awaited, 0, 0, 0, completion]);
    bench.write_aql(1, [2 << 16, awaited, 0x20, 0xf0, 3, 0, 0, completion]);
    bench.ring(1);
    assert!(bench.event(event).is_none());
    for (value, finished) in [(1, 0), (0, 1), (0x11f, 1), (0x30, 2)] {
        bench.memory().store64(awaited + 8, value).unwrap();
        bench.run();
        assert_eq!(bench.memory().load64(READ_POINTER), Ok(finished));
        assert_eq!(bench.memory().load64(completion + 8), Ok(2 - finished));
    }
    assert_eq!(bench.memory().load64(RING + 64), Ok(AQL_INVALID));
    assert!(bench.event(event).is_some());
}

#[test]
fn a_barrier_remembers_a_signal_that_was_zero() {
    let mut bench = Bench::new(abi::QUEUE_AQL);
    let signals = [DATA, DATA + 64];
    bench.write_aql(0, [3, signals[0], signals[1], 0, 0, 0, 0, 0]);
    for (values, finished) in [([0, 1], 0), ([1, 0], 1)] {
        for (signal, value) in signals.into_iter().zip(values) {
            bench.memory().store64(signal + 8, value).unwrap();
        }
        bench.ring(0);
        assert_eq!(bench.memory().load64(READ_POINTER), Ok(finished));
    }
}

#[test]
fn a_packet_runs_although_an_earlier_one_rang_last() {
    let mut bench = Bench::new(abi::QUEUE_AQL);
    for index in 0..2 {
        bench.write_aql(index, [3, 0, 0, 0, 0, 0, 0, 0]);
    }
    bench.ring(0);
    std::thread::sleep(aql::LOST_DOORBELL);
    bench.run();
    assert_eq!(bench.memory().load64(READ_POINTER), Ok(2));
}
