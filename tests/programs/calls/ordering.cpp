// The launches and waits, which the shim only watches. Each wait is the only thing between a fill
// and OpenMP's reading of it, so the checker has a finding here if it misses one.
#include <harness.h>
#include <semaphore.h>

#include <functional>

#include "../checker/kernels.h"

// Declared only for programs that ask for a per-thread default stream.
extern "C" {
decltype(hipStreamSynchronize) hipStreamSynchronize_spt, hipStreamQuery_spt;
decltype(hipStreamAddCallback) hipStreamAddCallback_spt;
hipError_t hipEventRecord_spt(hipEvent_t, hipStream_t);
hipError_t hipStreamWaitEvent_spt(hipStream_t, hipEvent_t, unsigned);
hipError_t hipLaunchHostFunc_spt(hipStream_t, void (*)(void *), void *);
}

namespace {

constexpr int size = 64;

void post(void *semaphore) { sem_post(static_cast<sem_t *>(semaphore)); }
void post_with_status(hipStream_t, hipError_t, void *semaphore) { post(semaphore); }

void until_success(const std::function<hipError_t()> &query) {
    hipError_t status;
    while ((status = query()) == hipErrorNotReady) {}
    CHECK_HIP(status);
}

} // namespace

//@ origins: target_alloc
CASE(each_wait_orders_a_fill_before_openmp) {
    hipStream_t stream, other;
    hipEvent_t start, event;
    sem_t reached;
    sem_init(&reached, 0, 0);
    CHECK_HIP(hipStreamCreate(&stream));
    CHECK_HIP(hipStreamCreate(&other));
    CHECK_HIP(hipEventCreate(&start));
    CHECK_HIP(hipEventCreate(&event));
    CHECK_HIP(hipEventRecord(start, stream));
    const auto after = [&](hipError_t queued, const std::function<hipError_t()> &wait) {
        CHECK_HIP(queued);
        until_success(wait);
    };
    const auto for_event = [&] { return hipEventSynchronize(event); };
    const auto for_other = [&] { return hipStreamSynchronize(other); };
    const auto for_callback = [&] { return sem_wait(&reached) ? hipErrorNotReady : hipSuccess; };
    const auto recorded = [&] { return CHECK_HIP(hipEventRecord(event, stream)), event; };
    float elapsed;
    const std::function<void()> waits[] = {
        [&] { CHECK_HIP(hipStreamSynchronize(stream)); },
        [&] { CHECK_HIP(hipStreamSynchronize_spt(stream)); },
        [&] { until_success([&] { return hipStreamQuery(stream); }); },
        [&] { until_success([&] { return hipStreamQuery_spt(stream); }); },
        [&] { after(hipEventRecord(event, stream), [&] { return hipEventQuery(event); }); },
        [&] { recorded(), until_success([&] { return hipEventElapsedTime(&elapsed, start, event); }); },
        [&] { after(hipStreamWaitEvent(other, recorded(), 0), for_other); },
        [&] { after(hipStreamWaitEvent_spt(other, recorded(), 0), for_other); },
        [&] { after(hipStreamAddCallback(stream, post_with_status, &reached, 0), for_callback); },
        [&] { launch_in_way(WAY_WITH_STOP_EVENT, nullptr, 0, stream, event), until_success(for_event); },
#if HIP_AT_LEAST(5, 3)
        [&] { after(hipEventRecord_spt(event, stream), for_event); },
        [&] { after(hipStreamAddCallback_spt(stream, post_with_status, &reached, 0), for_callback); },
        [&] { after(hipLaunchHostFunc(stream, post, &reached), for_callback); },
        [&] { after(hipLaunchHostFunc_spt(stream, post, &reached), for_callback); },
#endif
#if HIP_AT_LEAST(6, 4)
        [&] { after(hipEventRecordWithFlags(event, stream, 0), for_event); },
#endif
        [&] { CHECK_HIP(hipStreamDestroy(stream)); },
    };
    Buffer buffer(size);
    unsigned char value = 0;
    for (const auto &wait : waits) {
        CHECK_HIP(hipMemsetAsync(buffer.data, ++value, size, stream));
        wait();
        CHECK_SAME(buffer.read(), Bytes(size, value));
    }
}

//@ origins: target_alloc
CASE(each_launch_runs_its_kernel) {
    hipStream_t stream;
    hipEvent_t stop;
    CHECK_HIP(hipStreamCreate(&stream));
    CHECK_HIP(hipEventCreate(&stop));
    for (int way = 0;; way++) {
        Buffer buffer(Bytes(size, 0));
        if (!launch_in_way(way, reinterpret_cast<char *>(buffer.data), size, stream, stop)) break;
        CHECK_HIP(hipStreamSynchronize(stream));
        CHECK_SAME(buffer.read(), Bytes(size, 3));
    }
}
