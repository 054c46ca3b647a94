//! Streams and the work on them. A parked block is released only while no stream is busy.

use super::*;

hip_wrappers! {
    // Values in streams. A wait must never be waited for, whatever `OMPHIP_ASYNC` says.
    "hip_4.4" hipStreamWriteValue32(s: Stream, p: Address, value: u32, flags: c_uint) Immediate => Reports(s), [device(p, 4)];
    "hip_4.4" hipStreamWaitValue32(s: Stream, p: Address, value: u32, flags: c_uint, mask: u32) Submits(s) => AwaitsValue(s), [device(p, 4)];
    "hip_4.4" hipStreamWriteValue64(s: Stream, p: Address, value: u64, flags: c_uint) Immediate => Reports(s), [device(p, 8)];
    "hip_4.4" hipStreamWaitValue64(s: Stream, p: Address, value: u64, flags: c_uint, mask: u64) Submits(s) => AwaitsValue(s), [device(p, 8)];
    "hip_6.4" hipStreamBatchMemOp(s: Stream, n: c_uint, first: *const ValueOp, flags: c_uint) Submits(s) => ReportsAndAwaitsValue(s), each(first, n as usize);

    // A stream's life.
    "hip_4.2" hipStreamCreate(out: *mut Stream) Immediate, NONE, true => |f| devices::create_stream(out, f);
    "hip_4.2" hipStreamCreateWithFlags(out: *mut Stream, flags: c_uint) Immediate, NONE,
        true => |f| devices::create_stream(out, f);
    "hip_4.2" hipStreamCreateWithPriority(out: *mut Stream, flags: c_uint, priority: c_int) Immediate, NONE,
        true => |f| devices::create_stream(out, f);
    "hip_4.2" hipExtStreamCreateWithCUMask(out: *mut Stream, words: u32, mask: Opaque) Immediate, NONE,
        true => |f| devices::create_stream(out, f);
    "hip_4.2" hipStreamDestroy(s: Stream) Submits(s) => Destroys(s), NONE, true => |f| devices::destroy_stream(s, f);
    "hip_4.3" hipStreamBeginCapture(s: Stream, mode: c_int) Submits(s), NONE;
    "hip_5.3" hipStreamBeginCapture_spt(s: Stream, mode: c_int) Submits(s.or_per_thread()), NONE;
    "hip_6.1" hipStreamBeginCaptureToGraph(s: Stream, graph: Address, after: Opaque, edges: Opaque, count: usize, mode: c_int) Submits(s), NONE;

    // Waits by the host.
    "hip_4.2" hipStreamSynchronize(s: Stream) Waits(s) => Reports(s), NONE;
    "hip_5.2" hipStreamSynchronize_spt(s: Stream) Waits(s) => Reports(s.or_per_thread()), NONE;
    "hip_4.2" hipStreamQuery(s: Stream) Polls => Reports(s), NONE;
    "hip_5.2" hipStreamQuery_spt(s: Stream) Polls => Reports(s.or_per_thread()), NONE;
    "hip_4.2" hipEventSynchronize(event: Address) Waits(Stream::NULL) => WaitsForEvents([event; 2]), NONE;
    "hip_4.2" hipEventQuery(event: Address) Polls => WaitsForEvents([event; 2]), NONE;

    // Events, which only the checker follows.
    "hip_4.2" hipEventRecord(event: Address, s: Stream) Immediate => Records(event, s), NONE;
    "hip_5.2" hipEventRecord_spt(event: Address, s: Stream) Immediate => Records(event, s.or_per_thread()), NONE;
    "hip_6.4" hipEventRecordWithFlags(event: Address, s: Stream, flags: c_uint) Immediate => Records(event, s), NONE;
    "hip_4.2" hipEventElapsedTime(out: Opaque, start: Address, stop: Address) Immediate => WaitsForEvents([start, stop]), NONE;

    // Waits by a stream, and host code.
    "hip_4.2" hipStreamWaitEvent(s: Stream, event: Address, flags: c_uint) Submits(s) => Follows(s, event), NONE;
    "hip_5.2" hipStreamWaitEvent_spt(s: Stream, event: Address, flags: c_uint) Submits(s.or_per_thread()) => Follows(s.or_per_thread(), event), NONE;
    "hip_4.2" hipStreamAddCallback(s: Stream, callback: Opaque, data: Opaque, flags: c_uint) SubmitsHostCode(s) => Reports(s), NONE;
    "hip_5.3" hipStreamAddCallback_spt(s: Stream, callback: Opaque, data: Opaque, flags: c_uint) SubmitsHostCode(s.or_per_thread()) => Reports(s.or_per_thread()), NONE;
    "hip_5.3" hipLaunchHostFunc(s: Stream, function: Opaque, data: Opaque) SubmitsHostCode(s) => Reports(s), NONE;
    "hip_5.3" hipLaunchHostFunc_spt(s: Stream, function: Opaque, data: Opaque) SubmitsHostCode(s.or_per_thread()) => Reports(s.or_per_thread()), NONE;

    // Kernels.
    "hip_4.2" hipLaunchKernel(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream) Submits(s) => Launches(s, NO_EVENT), NONE;
    "hip_5.2" hipLaunchKernel_spt(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream) Submits(s.or_per_thread()) => Launches(s.or_per_thread(), NO_EVENT), NONE;
    "hip_4.2" hipExtLaunchKernel(kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream, start: Address, stop: Address, flags: c_int) Submits(s) => Launches(s, stop), NONE;
    "hip_4.2" hipModuleLaunchKernel(kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, s: Stream, arguments: Opaque, extra: Opaque) Submits(s) => Launches(s, NO_EVENT), NONE;
    "hip_4.2" hipExtModuleLaunchKernel(kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: usize, s: Stream, arguments: Opaque, extra: Opaque, start: Address, stop: Address, flags: u32) Submits(s) => Launches(s, stop), NONE;
    "hip_4.2" _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: usize, s: Stream, arguments: Opaque, extra: Opaque, start: Address, stop: Address, flags: u32) Submits(s) => Launches(s, stop), NONE;
    "hip_6.5" hipLaunchKernelExC(config: *const LaunchConfig, kernel: Opaque, arguments: Opaque) Submits(stream_of(config)) => Launches(stream_of(config), NO_EVENT), NONE;
    "hip_6.5" hipDrvLaunchKernelEx(config: *const LaunchConfig, kernel: Opaque, arguments: Opaque, extra: Opaque) Submits(stream_of(config)) => Launches(stream_of(config), NO_EVENT), NONE;
}
