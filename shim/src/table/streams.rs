//! Streams and the work on them.

use super::*;

hip_wrappers! {
    // Values in streams. A wait must never be waited for, whatever `OMPHIP_ASYNC` says.
    "hip_4.4" hipStreamWriteValue32 (s: Stream, p: Address, value: u32, flags: c_uint)
        uses([device(p, 4)]).and(Reports(s)).on(s);
    "hip_4.4" hipStreamWaitValue32 (s: Stream, p: Address, value: u32, flags: c_uint, mask: u32)
        uses([device(p, 4)]).and(AwaitsValue(s)).on(s);
    "hip_4.4" hipStreamWriteValue64 (s: Stream, p: Address, value: u64, flags: c_uint)
        uses([device(p, 8)]).and(Reports(s)).on(s);
    "hip_4.4" hipStreamWaitValue64 (s: Stream, p: Address, value: u64, flags: c_uint, mask: u64)
        uses([device(p, 8)]).and(AwaitsValue(s)).on(s);
    "hip_6.4" hipStreamBatchMemOp (s: Stream, n: c_uint, first: *const ValueOp, flags: c_uint)
        uses(each(first, n as usize)).and(ReportsAndAwaitsValue(s)).on(s);

    // A stream's life.
    "hip_4.2" hipStreamCreate (out: Opaque) plain(), |f| devices::before(f, runtimes::note_stream);
    "hip_4.2" hipStreamCreateWithFlags (out: Opaque, flags: c_uint) plain(), |f| devices::before(f, runtimes::note_stream);
    "hip_4.2" hipStreamCreateWithPriority (out: Opaque, flags: c_uint, priority: c_int) plain(),
        |f| devices::before(f, runtimes::note_stream);
    "hip_4.2" hipExtStreamCreateWithCUMask (out: Opaque, words: u32, mask: Opaque) plain(),
        |f| devices::before(f, runtimes::note_stream);
    "hip_4.2" hipStreamDestroy (s: Stream) does(Destroys(s)), |f| devices::destroy_stream(s, f);
    "hip_4.3" hipStreamBeginCapture + "hip_5.3" (s: Stream, mode: c_int) plain(), |f| devices::begin_capture(f);
    "hip_6.1" hipStreamBeginCaptureToGraph (s: Stream, graph: Address, after: Opaque, edges: Opaque, count: usize, mode: c_int)
        plain(), |f| devices::begin_capture(f);
    "hip_4.3" hipStreamEndCapture + "hip_5.3" (s: Stream, graph: Opaque) plain(), |f| devices::end_capture(f);

    // Waits by the host.
    "hip_4.2" hipStreamSynchronize + "hip_5.2" (s: Stream) does(Reports(s));
    "hip_4.2" hipStreamQuery + "hip_5.2" (s: Stream) does(Reports(s));
    "hip_4.2" hipEventSynchronize (event: Address) does(WaitsForEvents([event; 2]));
    "hip_4.2" hipEventQuery (event: Address) does(WaitsForEvents([event; 2]));

    // Events, which only the checker follows.
    "hip_4.2" hipEventRecord + "hip_5.2" (event: Address, s: Stream) does(Records(event, s));
    "hip_6.4" hipEventRecordWithFlags (event: Address, s: Stream, flags: c_uint) does(Records(event, s));
    "hip_4.2" hipEventElapsedTime (out: Opaque, start: Address, stop: Address) does(WaitsForEvents([start, stop]));

    // Waits by a stream, and host code.
    "hip_4.2" hipStreamWaitEvent + "hip_5.2" (s: Stream, event: Address, flags: c_uint) does(Follows(s, event)).on(s);
    "hip_4.2" hipStreamAddCallback + "hip_5.3" (s: Stream, callback: Opaque, data: Opaque, flags: c_uint) does(Reports(s)).on(s);
    "hip_5.3" hipLaunchHostFunc + "hip_5.3" (s: Stream, function: Opaque, data: Opaque) does(Reports(s)).on(s);

    // Execution contexts, each of which is a set of streams.
    "hip_7.14" hipExecutionCtxStreamCreate (out: Opaque, context: Opaque, flags: c_uint, priority: c_int) plain(),
        |f| devices::before(f, runtimes::note_stream);
    "hip_7.14" hipExecutionCtxSynchronize (context: Opaque) does(OrdersAContext);
    "hip_7.14" hipExecutionCtxRecordEvent (context: Opaque, event: Address) does(OrdersAContext);
    "hip_7.14" hipExecutionCtxWaitEvent (context: Opaque, event: Address) does(OrdersAContext);

    // Kernels.
    "hip_4.2" hipLaunchCooperativeKernel + "hip_5.2" (kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: u32, s: Stream)
        launch(s, NO_EVENT);
    "hip_5.5" hipModuleLaunchCooperativeKernel (kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, s: Stream, arguments: Opaque)
        launch(s, NO_EVENT);
    "hip_4.2" hipLaunchKernel + "hip_5.2" (kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream)
        launch(s, NO_EVENT);
    "hip_4.2" hipExtLaunchKernel (kernel: Opaque, grid: Dim3, block: Dim3, arguments: Opaque, shared: usize, s: Stream, start: Address, stop: Address, flags: c_int)
        launch(s, stop);
    "hip_4.2" hipModuleLaunchKernel (kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, s: Stream, arguments: Opaque, extra: Opaque)
        launch(s, NO_EVENT);
    "hip_4.2" hipExtModuleLaunchKernel (kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: usize, s: Stream, arguments: Opaque, extra: Opaque, start: Address, stop: Address, flags: u32)
        launch(s, stop);
    "hip_4.2" _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j (kernel: Opaque, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: usize, s: Stream, arguments: Opaque, extra: Opaque, start: Address, stop: Address, flags: u32)
        launch(s, stop);
    "hip_6.5" hipLaunchKernelExC (config: *const LaunchConfig, kernel: Opaque, arguments: Opaque)
        launch(stream_of(config), NO_EVENT);
    "hip_6.5" hipDrvLaunchKernelEx (config: *const LaunchConfig, kernel: Opaque, arguments: Opaque, extra: Opaque)
        launch(stream_of(config), NO_EVENT);
}
