/* While any thread captures a stream in global mode, HIP refuses to allocate or free, and from 6.2
 * the attempt spoils the capture. The shim does both behind the program's back. */
//@ only: clang
#include "steps.h"

struct capture {
    hipStream_t stream;
    /* The graph fills it. */
    struct buffer target;
    /* It is used before the capture, and freed during it. */
    struct buffer spare;
};

static hipStreamCaptureMode capture_mode(void) {
    hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
    CHECK_HIP(hipThreadExchangeStreamCaptureMode(&mode));
    hipStreamCaptureMode back = mode;
    CHECK_HIP(hipThreadExchangeStreamCaptureMode(&back));
    return mode;
}

static void *use_and_free(void *argument) {
    struct capture *capture = argument;
    check_record(&capture->target);
    if (capture->spare.origin != ORIGIN_HIP_MALLOC) {
        buffer_free(&capture->spare);
        capture->spare = new_buffer(2 * UNCACHED);
        check_record(&capture->spare);
    }
    CHECK_EQ(capture_mode(), hipStreamCaptureModeGlobal);
    return NULL;
}

static void capture_around_use_and_free(int is_on_another_thread) {
    struct capture capture = {new_stream(), new_buffer(UNCACHED), new_buffer(UNCACHED)};
    struct buffer first = new_buffer(3 * UNCACHED);
    use(&capture.spare, 1);
    store(&first, 1);
    store(&capture.target, 1);

    hipGraph_t graph;
    CHECK_HIP(hipStreamBeginCapture(capture.stream, hipStreamCaptureModeGlobal));
    CHECK_HIP(hipMemsetAsync(first.data, 2, TOUCHED, capture.stream));
    if (is_on_another_thread)
        join_thread(start_thread(use_and_free, &capture));
    else
        use_and_free(&capture);
    CHECK_HIP(hipMemcpyAsync(capture.target.data, first.data, TOUCHED, hipMemcpyDeviceToDevice,
                             capture.stream));
    CHECK_HIP(hipStreamEndCapture(capture.stream, &graph));
    check_holds(&capture.target, 1);

    size_t nodes = 0;
    hipGraphExec_t executable;
    CHECK_HIP(hipGraphGetNodes(graph, NULL, &nodes));
    CHECK_EQ(nodes, 2);
    CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    CHECK_HIP(hipGraphLaunch(executable, capture.stream));
    CHECK_HIP(hipStreamSynchronize(capture.stream));
    check_holds(&capture.target, 2);

    CHECK_HIP(hipGraphExecDestroy(executable));
    CHECK_HIP(hipGraphDestroy(graph));
    buffer_free(&first);
    buffer_free(&capture.spare);
    buffer_free(&capture.target);
}

//@ origins: target_alloc
//@ variant: parking OMPHIP_PARK_LIMIT=1G
//@ variant: releasing
//@ variant: eager_and_blocking OMPHIP_ADOPT=eager OMPHIP_ASYNC=block
//@ only: target_alloc|parking
CASE(first_use_and_free_leave_a_capture_whole) {
    capture_around_use_and_free(0);
    capture_around_use_and_free(1);
}
