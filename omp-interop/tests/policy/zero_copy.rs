use crate::fake::{PAGEABLE, PINNED, VRAM, World};
use omp_interop::base::ids::Address;
use omp_interop::base::settings::Async;
use omp_interop::engine::zero_copy::{Ends, Memory, Plan, Wait};
use omp_interop::hip::call::{Call, copy, copy_rows, fill};
use omp_interop::hip::operand::Operand;
use omp_interop::hip::{CopyKind, Stream};

#[derive(Clone, Copy, PartialEq)]
enum Its {
    Idle,
    Busy,
    Captured,
}

/// `None` where the call is left to HIP without a look at its stream.
fn plan<const N: usize>(call: Call<[Operand; N]>, mode: Async, stream: Its) -> Option<Plan> {
    let memory_at = |address: Address| match Address(address.0 & !0xffff) {
        PAGEABLE => Memory::Pageable,
        PINNED => Memory::Pinned,
        VRAM => Memory::Gpu { is_local: true },
        _ => Memory::Other,
    };
    let ends = Ends::examine(call.transfer, &call.operands, memory_at)?;
    let (is_captured, is_busy) = (stream == Its::Captured, || stream != Its::Idle);
    Some(ends.plan(
        (call.shape, call.timing),
        is_captured,
        is_busy,
        &World(mode, (7, 2)),
    ))
}

#[test]
fn the_cpu_fills_a_map_in_stream_order() {
    let call = fill(PAGEABLE, [7], 100);
    let (transfer, queued) = (call.transfer.unwrap(), call.on(Stream::NULL));
    assert_eq!(
        plan(call, Async::Safe, Its::Busy),
        Some(Plan::CpuAtOnce(transfer))
    );
    assert_eq!(
        plan(queued, Async::Safe, Its::Idle),
        Some(Plan::HostFunction(transfer))
    );
    assert_eq!(
        plan(queued, Async::Block, Its::Idle),
        Some(Plan::CpuAtOnce(transfer))
    );
    assert_eq!(
        plan(queued, Async::Safe, Its::Captured),
        Some(Plan::HostNode(transfer))
    );
}

#[test]
fn a_linear_copy_stays_hips_unless_overlap_is_asked_for() {
    let call = copy(PINNED, PAGEABLE, 100, CopyKind::DEVICE_TO_HOST).on(Stream::NULL);
    let transfer = call.transfer.unwrap();
    assert_eq!(
        plan(call, Async::Safe, Its::Idle),
        Some(Plan::ByDefault(transfer, Wait::Never))
    );
    assert_eq!(
        plan(call, Async::Safe, Its::Busy),
        Some(Plan::ByDefault(transfer, Wait::Before))
    );
    assert_eq!(
        plan(call, Async::Async, Its::Busy),
        Some(Plan::HostFunction(transfer))
    );
}

#[test]
fn a_pitched_copy_with_the_gpus_memory_is_vouched_for() {
    let call = copy_rows((VRAM, 64), (PAGEABLE, 64), 8, 4, CopyKind::DEVICE_TO_DEVICE);
    assert_eq!(
        plan(call, Async::Safe, Its::Idle),
        Some(Plan::Vouch(Wait::After))
    );
    assert_eq!(
        plan(call.on(Stream::NULL), Async::Safe, Its::Busy),
        Some(Plan::Vouch(Wait::Never))
    );
}

#[test]
fn a_call_that_names_no_map_or_runs_off_its_memory_is_left_alone() {
    let upload = copy(VRAM, PAGEABLE, 100, CopyKind::HOST_TO_DEVICE);
    assert_eq!(plan(upload, Async::Safe, Its::Idle), Some(Plan::Unchanged));
    assert_eq!(plan(fill(VRAM, [7], 100), Async::Safe, Its::Idle), None);
    assert_eq!(
        plan(fill(PAGEABLE, [7], 0x20000), Async::Safe, Its::Idle),
        None
    );
}
