//! Streams and the work on them.

use super::*;

hip_wrappers! {
    // Values in streams. A wait must never be waited for, whatever `OMPHIP_ASYNC` says.
    "hip_4.4" hipStreamWriteValue32(s: Stream, p: Address, value: u32, flags: c_uint) On(s) => Reports(s), [device(p, 4)];
    "hip_4.4" hipStreamWaitValue32(s: Stream, p: Address, value: u32, flags: c_uint, mask: u32) On(s) => AwaitsValue(s), [device(p, 4)];
    "hip_4.4" hipStreamWriteValue64(s: Stream, p: Address, value: u64, flags: c_uint) On(s) => Reports(s), [device(p, 8)];
    "hip_4.4" hipStreamWaitValue64(s: Stream, p: Address, value: u64, flags: c_uint, mask: u64) On(s) => AwaitsValue(s), [device(p, 8)];
    "hip_6.4" hipStreamBatchMemOp(s: Stream, n: c_uint, first: *const ValueOp, flags: c_uint) On(s) => ReportsAndAwaitsValue(s), each(first, n as usize);

    // A stream's life.
    "hip_4.2" hipStreamCreate(out: Opaque) Immediate, NONE, true => |f| devices::before(f, records::note_stream);
    "hip_4.2" hipStreamCreateWithFlags(out: Opaque, flags: c_uint) Immediate, NONE,
        true => |f| devices::before(f, records::note_stream);
    "hip_4.2" hipStreamCreateWithPriority(out: Opaque, flags: c_uint, priority: c_int) Immediate, NONE,
        true => |f| devices::before(f, records::note_stream);
    "hip_4.2" hipExtStreamCreateWithCUMask(out: Opaque, words: u32, mask: Opaque) Immediate, NONE,
        true => |f| devices::before(f, records::note_stream);
    "hip_4.2" hipStreamDestroy(s: Stream) Immediate => Destroys(s), NONE;
    "hip_4.3" hipStreamBeginCapture(s: Stream, mode: c_int) On(s), NONE, true => |f| devices::begin_capture(f);
    "hip_5.3" hipStreamBeginCapture_spt(s: Stream, mode: c_int) On(s.or_per_thread()), NONE, true => |f| devices::begin_capture(f);
    "hip_6.1" hipStreamBeginCaptureToGraph(s: Stream, graph: Address, after: Opaque, edges: Opaque, count: usize, mode: c_int) On(s), NONE, true => |f| devices::begin_capture(f);
    "hip_4.3" hipStreamEndCapture(s: Stream, graph: Opaque) Immediate, NONE, true => |f| devices::end_capture(f);
    "hip_5.3" hipStreamEndCapture_spt(s: Stream, graph: Opaque) Immediate, NONE, true => |f| devices::end_capture(f);

    // Waits by the host.
    "hip_4.2" hipStreamSynchronize(s: Stream) Immediate => Reports(s), NONE;
    "hip_5.2" hipStreamSynchronize_spt(s: Stream) Immediate => Reports(s.or_per_thread()), NONE;
    "hip_4.2" hipStreamQuery(s: Stream) Immediate => Reports(s), NONE;
    "hip_5.2" hipStreamQuery_spt(s: Stream) Immediate => Reports(s.or_per_thread()), NONE;
    "hip_4.2" hipEventSynchronize(event: Address) Immediate => WaitsForEvents([event; 2]), NONE;
    "hip_4.2" hipEventQuery(event: Address) Immediate => WaitsForEvents([event; 2]), NONE;

    // Events, which only the checker follows.
    "hip_4.2" hipEventRecord(event: Address, s: Stream) Immediate => Records(event, s), NONE;
    "hip_5.2" hipEventRecord_spt(event: Address, s: Stream) Immediate => Records(event, s.or_per_thread()), NONE;
    "hip_6.4" hipEventRecordWithFlags(event: Address, s: Stream, flags: c_uint) Immediate => Records(event, s), NONE;
    "hip_4.2" hipEventElapsedTime(out: Opaque, start: Address, stop: Address) Immediate => WaitsForEvents([start, stop]), NONE;

    // Waits by a stream, and host code.
    "hip_4.2" hipStreamWaitEvent(s: Stream, event: Address, flags: c_uint) On(s) => Follows(s, event), NONE;
    "hip_5.2" hipStreamWaitEvent_spt(s: Stream, event: Address, flags: c_uint) On(s.or_per_thread()) => Follows(s.or_per_thread(), event), NONE;
    "hip_4.2" hipStreamAddCallback(s: Stream, callback: Opaque, data: Opaque, flags: c_uint) On(s) => Reports(s), NONE;
    "hip_5.3" hipStreamAddCallback_spt(s: Stream, callback: Opaque, data: Opaque, flags: c_uint) On(s.or_per_thread()) => Reports(s.or_per_thread()), NONE;
    "hip_5.3" hipLaunchHostFunc(s: Stream, function: Opaque, data: Opaque) On(s) => Reports(s), NONE;
    "hip_5.3" hipLaunchHostFunc_spt(s: Stream, function: Opaque, data: Opaque) On(s.or_per_thread()) => Reports(s.or_per_thread()), NONE;

    // Kernels.
    "hip_4.2" hipLaunchKernel(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream) On(s) => Launches(s, NO_EVENT), NONE;
    "hip_5.2" hipLaunchKernel_spt(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream) On(s.or_per_thread()) => Launches(s.or_per_thread(), NO_EVENT), NONE;
    "hip_4.2" hipExtLaunchKernel(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream, start: Address, stop: Address, flags: c_int) On(s) => Launches(s, stop), NONE;
    "hip_4.2" hipModuleLaunchKernel(kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, s: Stream, arguments: Opaque, extra: Opaque) On(s) => Launches(s, NO_EVENT), NONE;
    "hip_4.2" hipExtModuleLaunchKernel(kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: usize, s: Stream, arguments: Opaque, extra: Opaque, start: Address, stop: Address, flags: u32) On(s) => Launches(s, stop), NONE;
    "hip_4.2" _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: usize, s: Stream, arguments: Opaque, extra: Opaque, start: Address, stop: Address, flags: u32) On(s) => Launches(s, stop), NONE;
    "hip_6.5" hipLaunchKernelExC(config: *const LaunchConfig, kernel: Opaque, arguments: Opaque) On(stream_of(config)) => Launches(stream_of(config), NO_EVENT), NONE;
    "hip_6.5" hipDrvLaunchKernelEx(config: *const LaunchConfig, kernel: Opaque, arguments: Opaque, extra: Opaque) On(stream_of(config)) => Launches(stream_of(config), NO_EVENT), NONE;
}
