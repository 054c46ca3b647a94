// OMPHIP_ASYNC=ordered: OpenMP waits for all the HIP work that was queued earlier on its GPU.
//
// A fill is held in flight, and nothing in the program waits for it. The variant `unordered` runs
// without the setting, and must then find stale bytes.

//@ source: kernels.hip
//@ compilers: clang gcc
//@ only: hip6.4|clang
//@ needs: simulator
//@ misuse
//@ variant: ordered OMPHIP_ASYNC=ordered
//@ variant: unordered UNORDERED=1
//@ status[unordered]: 10
//@ stderr[unordered]: differ

#include <dlfcn.h>

#include <optional>

#include "../streams/held.h"
#include "kernels.h"

namespace {

hipStream_t new_stream() {
    hipStream_t stream;
    CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

} // namespace

//@ origins: target_alloc map
CASE(a_region_waits_for_a_fill) {
    const Buffers buffers;
    hold_fill(buffers.produced, new_stream());
    ReleaseFromAnotherThread releaser;
    buffers.consume();
    buffers.check();
}

CASE(a_deferred_region_waits_for_a_kernel) {
    const Buffers buffers;
    char *produced = reinterpret_cast<char *>(buffers.produced.data);
    const hipStream_t stream = new_stream();
    // Loading the kernel's code can take a kernel of ROCr's, which must not be the one held.
    launch_on_member(nullptr, 0, stream);
    CHECK_HIP(hipStreamSynchronize(stream));
    hold([&] { launch_on_member(produced, size, stream); });
    ReleaseFromAnotherThread releaser;
#pragma omp parallel num_threads(1)
    {
        buffers.consume_nowait();
#pragma omp taskwait
    }
    CHECK_SAME(buffers.consumed.read(), Bytes(size, 3));
}

CASE(the_end_of_a_map_waits_for_a_fill) {
    Bytes host(size, stale);
    unsigned char *mapped = host.data();
    const hipStream_t stream = new_stream();
    std::optional<ReleaseFromAnotherThread> releaser;
#pragma omp target data map(tofrom : mapped[0 : size]) use_device_ptr(mapped)
    {
        hold([&] { CHECK_HIP(hipMemsetAsync(mapped, fresh, size, stream)); });
        releaser.emplace();
    }
    CHECK_SAME(host, Bytes(size, fresh));
}

struct Field {
    unsigned char *values;
    int count;
};

#pragma omp begin declare target
unsigned char *module_pointer;
#pragma omp end declare target

CASE(a_region_that_loads_its_pointer_waits) {
    const Buffers buffers;
    Field field{module_pointer = buffers.produced.data, size};
    unsigned char *to = buffers.consumed.data;
#pragma omp target enter data map(to : field)
#pragma omp target update to(module_pointer)
    hold_fill(buffers.produced, new_stream());
    ReleaseFromAnotherThread releaser;
#pragma omp target is_device_ptr(to)
    for (int i = 0; i < size; ++i) to[i] = i % 2 ? field.values[i] : module_pointer[i];
    buffers.check();
}

//@ only: ordered
CASE(the_wait_keeps_the_last_error_and_a_capture) {
    const Buffers buffers;
    const hipStream_t captured = new_stream();
    hipGraph_t graph;
    hold_fill(buffers.produced, new_stream());
    ReleaseFromAnotherThread releaser;
    CHECK_HIP(hipStreamBeginCapture(captured, hipStreamCaptureModeGlobal));
    const hipError_t refusal = hipEventRecord(nullptr, captured);
    CHECK(refusal != hipSuccess);
    buffers.consume();
    CHECK_STATUS(hipGetLastError(), refusal);
    CHECK_HIP(hipStreamEndCapture(captured, &graph));
    buffers.check();
}

// HIP 6 crashes in the `exit` of a thread that has called it.
//@ only: ordered clang
CASE(a_thread_that_has_waited_can_exit) {
    const Buffers buffers;
    CHECK_HIP(hipMemsetAsync(buffers.produced.data, fresh, size, new_stream()));
    std::thread([&] {
        buffers.consume();
        buffers.check();
        std::exit(0);
    }).join();
}

// The held fill passes the wrappers by, so the case would never end if the second region waited.
//@ only: ordered
CASE(there_is_no_wait_unless_work_has_been_queued_since_the_last) {
    const Buffers buffers;
    const hipStream_t stream = new_stream();
    void *native, *hip = dlopen("libamdhip64.so", RTLD_LAZY);
    const auto unseen_fill = reinterpret_cast<decltype(&hipMemsetAsync)>(dlvsym(hip, "hipMemsetAsync", "hip_4.2"));
    CHECK_HIP(hipMalloc(&native, size));
    CHECK_HIP(hipMemsetAsync(buffers.produced.data, fresh, size, stream));
    buffers.consume();
    hold([&] { CHECK_HIP(unseen_fill(native, 0, size, stream)); });
    buffers.consume();
    SIMULATOR(simgpu_release_kernels)(SIMGPU_ALL_GPUS);
    buffers.check();
    CHECK_HIP(hipStreamSynchronize(stream));
}
