// A freed block goes at once while a stream is busy, however that stream was made and whatever it
// runs.
//@ needs: simulator
#include "trial.h"

#include <unistd.h>

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace {

constexpr size_t SIZE = 200 << 20;

using Step = std::function<hipError_t(hipStream_t)>;

std::atomic<bool> may_end;

void block_host(void *) {
    while (!may_end)
        usleep(200);
}

void block_callback(hipStream_t, hipError_t, void *) { block_host(nullptr); }

hipError_t add_callback(hipStream_t stream) { return hipStreamAddCallback(stream, block_callback, nullptr, 0); }

uint64_t vram() { return SIMULATOR(simgpu_count)(0, SIMGPU_VRAM_IN_USE); }

hipError_t synchronize(hipStream_t stream) { return hipStreamSynchronize(stream); }

// `occupy` runs twice, because the first use of a stream or a kernel allocates.
void check_frees_beside(hipStream_t stream, const Step &occupy, const Step &wait = synchronize) {
    may_end = true;
    CHECK_HIP(occupy(stream));
    CHECK_HIP(wait(stream));
    CHECK_HIP(hipDeviceSynchronize());
    buffer block = buffer_allocate(SIZE, ORIGIN_TARGET_ALLOC, 0);
    size_t size = 0;
    CHECK_HIP(hipMemPtrGetInfo(block.data, &size));
    const uint64_t with_block = vram();

    may_end = false;
    CHECK_HIP(occupy(stream));
    buffer_free(&block);
    CHECK_LE(vram(), with_block - SIZE / 2);

    may_end = true;
    SIMULATOR(simgpu_release_kernels)(0);
    CHECK_HIP(wait(stream));
}

// Has the simulator keep the kernel that `launch` starts in flight.
Step held(const Step &launch) {
    return [=](hipStream_t stream) {
        if (!may_end)
            SIMULATOR(simgpu_hold_kernels)(0, 1);
        return launch(stream);
    };
}

hipError_t poll(const std::function<hipError_t()> &query) {
    hipError_t status;
    while ((status = query()) == hipErrorNotReady)
        usleep(200);
    return status;
}

hipEvent_t event_after(hipStream_t stream) {
    hipEvent_t event;
    CHECK_HIP(hipEventCreate(&event));
    CHECK_HIP(hipEventRecord(event, stream));
    return event;
}

hipGraphExec_t captured_fill(const Step &begin_capture) {
    void *target = nullptr;
    hipGraph_t graph;
    hipGraphExec_t exec;
    CHECK_HIP(hipMalloc(&target, 64));
    CHECK_HIP(begin_capture(side_stream()));
    CHECK_HIP(hipMemsetAsync(target, 1, 64, side_stream()));
    CHECK_HIP(hipStreamEndCapture(side_stream(), &graph));
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    return exec;
}

} // namespace

CASE(a_free_beside_every_kind_of_stream) {
    const uint32_t mask = 3;
    const std::function<hipError_t(hipStream_t *)> makers[] = {
        [](hipStream_t *out) { return hipStreamCreate(out); },
        [](hipStream_t *out) { return hipStreamCreateWithFlags(out, hipStreamNonBlocking); },
        [](hipStream_t *out) { return hipStreamCreateWithPriority(out, hipStreamNonBlocking, 0); },
        [&](hipStream_t *out) { return hipExtStreamCreateWithCUMask(out, 1, &mask); },
    };
    std::vector<hipStream_t> streams;
    for (const auto &make : makers) {
        CHECK_HIP(make(&streams.emplace_back()));
        check_frees_beside(streams.back(), add_callback);
    }
    check_frees_beside(nullptr, add_callback);
    check_frees_beside(hipStreamPerThread, add_callback);
    // HIP 7.2 can hang, without omphip too, if a stream with a CU mask goes just after its callback.
    for (const hipStream_t stream : streams)
        CHECK_HIP(hipStreamDestroy(stream));
}

CASE(a_free_beside_another_threads_own_stream) {
    buffer block = buffer_allocate(SIZE, ORIGIN_TARGET_ALLOC, 0);
    size_t size = 0;
    CHECK_HIP(hipMemPtrGetInfo(block.data, &size));
    const uint64_t with_block = vram();
    std::atomic<bool> is_queued{false};
    std::thread other([&] {
        CHECK_HIP(add_callback(hipStreamPerThread));
        is_queued = true;
        block_host(nullptr);
        CHECK_HIP(hipStreamSynchronize(hipStreamPerThread));
    });
    while (!is_queued)
        usleep(200);
    buffer_free(&block);
    CHECK_LE(vram(), with_block - SIZE / 2);
    may_end = true;
    other.join();
}

CASE(a_free_beside_every_kind_of_work) {
    unsigned char *target = nullptr;
    CHECK_HIP(hipMalloc(&target, BLOCK_SIZE));
    void *arguments[] = {&target};
    const void *kernel = constant_reader();
    const hipStream_t stream = side_stream();
    const hipFunction_t function = module_constant_reader();
    check_frees_beside(stream, held([&](hipStream_t on) { return hipLaunchKernel(kernel, 1, 64, arguments, 0, on); }));
    check_frees_beside(stream, held([&](hipStream_t on) { return hipLaunchKernel_spt(kernel, 1, 64, arguments, 0, on); }));
    check_frees_beside(stream, held([&](hipStream_t on) {
        return hipExtLaunchKernel(kernel, 1, 64, arguments, 0, on, nullptr, nullptr, 0);
    }));
    check_frees_beside(stream, held([&](hipStream_t on) {
        return hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, on, arguments, nullptr);
    }));
    check_frees_beside(stream, held([&](hipStream_t on) { return hipMemsetAsync(target, 0, 64, on); }));

    hipStream_t earlier;
    CHECK_HIP(hipStreamCreateWithFlags(&earlier, hipStreamNonBlocking));
    for (const bool is_per_thread : {false, true})
        check_frees_beside(
            stream,
            [&](hipStream_t on) {
                CHECK_HIP(add_callback(earlier));
                const hipEvent_t event = event_after(earlier);
                return is_per_thread ? hipStreamWaitEvent_spt(on, event, 0) : hipStreamWaitEvent(on, event, 0);
            },
            [&](hipStream_t on) {
                CHECK_HIP(hipStreamSynchronize(earlier));
                return hipStreamSynchronize(on);
            });

    const hipGraphExec_t graph =
        captured_fill([](hipStream_t on) { return hipStreamBeginCapture(on, hipStreamCaptureModeGlobal); });
    check_frees_beside(stream, held([&](hipStream_t on) { return hipGraphLaunch(graph, on); }));
#if HIP_AT_LEAST(5, 7)
    const hipGraphExec_t second =
        captured_fill([](hipStream_t on) { return hipStreamBeginCapture_spt(on, hipStreamCaptureModeGlobal); });
    check_frees_beside(stream, held([&](hipStream_t on) { return hipGraphLaunch_spt(second, on); }));
    check_frees_beside(stream, [](hipStream_t on) { return hipStreamAddCallback_spt(on, block_callback, nullptr, 0); });
    check_frees_beside(stream, [](hipStream_t on) { return hipLaunchHostFunc(on, block_host, nullptr); });
    check_frees_beside(stream, [](hipStream_t on) { return hipLaunchHostFunc_spt(on, block_host, nullptr); });
#endif
#if HIP_AT_LEAST(6, 3)
    hipGraph_t empty;
    CHECK_HIP(hipGraphCreate(&empty, 0));
    const hipGraphExec_t third = captured_fill([&](hipStream_t on) {
        return hipStreamBeginCaptureToGraph(on, empty, nullptr, nullptr, 0, hipStreamCaptureModeGlobal);
    });
    check_frees_beside(stream, held([&](hipStream_t on) { return hipGraphLaunch(third, on); }));
#endif
}

CASE(a_free_before_every_kind_of_wait) {
    const Step waits[] = {
        [](hipStream_t on) { return hipStreamSynchronize_spt(on); },
        [](hipStream_t on) { return poll([=] { return hipStreamQuery(on); }); },
        [](hipStream_t on) { return poll([=] { return hipStreamQuery_spt(on); }); },
        [](hipStream_t on) { return hipEventSynchronize(event_after(on)); },
        [](hipStream_t on) { return poll([event = event_after(on)] { return hipEventQuery(event); }); },
        [](hipStream_t) { return hipDeviceSynchronize(); },
    };
    for (const Step &wait : waits)
        check_frees_beside(side_stream(), add_callback, wait);
}

CASE(a_free_beside_a_capture) {
    buffer block = buffer_allocate(SIZE, ORIGIN_TARGET_ALLOC, 0);
    size_t size = 0;
    CHECK_HIP(hipMemPtrGetInfo(block.data, &size));
    const uint64_t with_block = vram();
    const hipGraphExec_t graph = captured_fill([&](hipStream_t on) {
        const hipError_t status = hipStreamBeginCapture(on, hipStreamCaptureModeGlobal);
        buffer_free(&block);
        return status;
    });
    CHECK_LE(vram(), with_block - SIZE / 2);
    CHECK_HIP(hipGraphLaunch(graph, side_stream()));
    CHECK_HIP(hipStreamSynchronize(side_stream()));
}

// With one GPU there is no peer, and the wrappers must leave HIP's answers as they are.
CASE(peer_calls_without_a_peer) {
    hipCtx_t context;
    CHECK_HIP(hipDevicePrimaryCtxRetain(&context, 0));
    CHECK_HIP(hipCtxEnablePeerAccess(context, 0));
    CHECK_STATUS(hipDeviceEnablePeerAccess(0, 0), hipErrorInvalidDevice);
    CHECK_STATUS(hipGetLastError(), hipErrorInvalidDevice);
}
