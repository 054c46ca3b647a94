// OMPHIP_ASYNC=ordered: OpenMP waits for the HIP work on its blocks, and for no other.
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

// The case would never end if the region waited for the whole stream.
//@ only: ordered
CASE(later_work_on_another_block_is_not_waited_for) {
    const Buffers buffers;
    const Buffer unrelated(size);
    const hipStream_t stream = new_stream();
    const auto dispatches = [] { return SIMULATOR(simgpu_count)(0, SIMGPU_DISPATCHES); };
    const auto before = dispatches();
    CHECK_HIP(hipMemsetAsync(buffers.produced.data, fresh, size, stream));
    while (dispatches() == before) std::this_thread::yield();
    hold_fill(unrelated, stream);
    buffers.consume();
    buffers.check();
    CHECK_EQ(SIMULATOR(simgpu_count)(0, SIMGPU_KERNELS_HELD), 1);
    SIMULATOR(simgpu_release_kernels)(0);
    CHECK_SAME(unrelated.read(), Bytes(size, fresh));
}
