use crate::fake::{BLOCK, GPU, NEVER_WAITING, PAGEABLE, PINNED, VRAM, World, block, stream};
use omp_interop::base::ids::Address;
use omp_interop::base::settings::Async;
use omp_interop::engine::completion::Touched;
use omp_interop::engine::graphs::Waits;
use omp_interop::hip::call::{Call, copy, fill};
use omp_interop::hip::operand::Operand;
use omp_interop::hip::{CopyKind, Stream};

const LARGE: usize = 1 << 20;

fn touched<const N: usize>(call: &Call<[Operand; N]>, world: &World) -> Touched {
    let adopted = |it: Operand| (it, (it.address == BLOCK).then(|| block(BLOCK.0, GPU)));
    Touched::of(call.shape, call.operands.map(adopted), world)
}

fn waits<const N: usize>(call: Call<[Operand; N]>, world: World) -> bool {
    touched(&call, &world).waits(call.timing, &world)
}

fn upload(source: Address, bytes: usize) -> Call<[Operand; 2]> {
    copy(BLOCK, source, bytes, CopyKind::DEFAULT)
}

#[test]
fn an_async_copy_waits_where_it_did_without_omphip() {
    let on = |release, source, bytes| {
        waits(
            upload(source, bytes).on(Stream::NULL),
            World(Async::Safe, release),
        )
    };
    assert!(on((7, 2), PINNED, LARGE) && on((7, 2), PAGEABLE, 8) && on((5, 7), PINNED, 8));
    assert!(!on((7, 2), PINNED, 8) && !on((7, 2), VRAM, LARGE) && !on((6, 0), PINNED, LARGE));
    assert!(on((9, 9), VRAM, 8));
}

#[test]
fn each_mode_has_its_own_waits() {
    let row = |mode| {
        let world = || World(mode, (7, 2));
        [
            waits(upload(VRAM, 8), world()),
            waits(upload(PINNED, LARGE).on(Stream::NULL), world()),
            waits(upload(VRAM, 8).on(Stream::NULL), world()),
            waits(upload(PINNED, LARGE).on(stream(NEVER_WAITING)), world()),
        ]
    };
    assert_eq!(row(Async::Safe), [true, true, false, false]);
    assert_eq!(row(Async::Ordered), row(Async::Safe));
    assert_eq!(row(Async::Async), [true, false, false, false]);
    assert_eq!(row(Async::Native), [false; 4]);
    assert_eq!(row(Async::Block), [true; 4]);
}

#[test]
fn other_memory_is_never_waited_for() {
    assert!(!waits(
        copy(VRAM, PAGEABLE, LARGE, CopyKind::DEFAULT),
        World(Async::Block, (9, 9))
    ));
}

#[test]
fn a_pageable_source_is_read_after_the_streams_earlier_work() {
    let world = World(Async::Safe, (7, 2));
    let first = |source| touched(&upload(source, LARGE), &world).waits_first(Stream::NULL, &world);
    assert_eq!([PAGEABLE, PINNED].map(first), [true, false]);
}

#[test]
fn a_fill_marks_its_graph_by_the_release() {
    let mark = |release| touched(&fill(BLOCK, [0], 8), &World(Async::Safe, release)).in_graph();
    assert_eq!(
        [(5, 7), (6, 4), (7, 2)].map(mark),
        [Some(Waits::Always), Some(Waits::IfForked), None]
    );
}
