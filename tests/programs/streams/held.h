// Proofs of order. A producer's kernel is held in flight, and a consumer must see its bytes.
//
// Each such case also runs as the variant `unordered`, which leaves out the construct under test
// and keeps the kernel held until the consumer has read: there the case must find wrong bytes.
#ifndef HELD_H
#define HELD_H

#include <harness.h>

#include <chrono>
#include <cstdlib>
#include <thread>

constexpr int size = 64;
constexpr unsigned char stale = 1, fresh = 2;

inline bool ordered() { return !std::getenv("UNORDERED"); }

// Runs `launch`, which starts one kernel, and returns with that kernel held.
template <class Launch> void hold(Launch launch) {
    SIMULATOR(simgpu_hold_kernels)(SIMGPU_ALL_GPUS, 1);
    launch();
    while (SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, SIMGPU_KERNELS_HELD) == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

inline void hold_fill(const Buffer &buffer, hipStream_t stream) {
    hold([&] { CHECK_HIP(hipMemsetAsync(buffer.data, fresh, size, stream)); });
}

// Its pause gives a consumer that does not wait the time to show it. No pass depends on the length.
class ReleaseFromAnotherThread {
    std::thread thread{[] {
        if (!ordered()) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        SIMULATOR(simgpu_release_kernels)(SIMGPU_ALL_GPUS);
    }};

  public:
    ~ReleaseFromAnotherThread() { thread.join(); }
};

// A producer and a consumer, each with a buffer. Making it runs the consumer once, so that the
// runtime has loaded its code and started its threads before anything is held.
struct Buffers {
    Buffer produced{Bytes(size, stale)}, consumed{size};
    Buffers() {
        // After a `target nowait` outside any team, libgomp can hang at the end of later teams.
#pragma omp parallel num_threads(1)
        {
            consume_nowait();
#pragma omp taskwait
        }
    }

    // The consumer as a deferred target region, which depends on the first produced byte.
    void consume_nowait() const {
        unsigned char *from = produced.data, *to = consumed.data;
#pragma omp target nowait depend(in : from[0]) is_device_ptr(from, to)
        for (int i = 0; i < size; ++i) to[i] = from[i];
    }

    void consume() const { region_copy(consumed.data, produced.data, size, 0); }
    void check() const { CHECK_SAME(consumed.read(), Bytes(size, fresh)); }
};

// Runs `body` on one thread of a team of TEAM threads, or outside any parallel region.
template <class Body> void in_team(Body body) {
    const char *threads = std::getenv("TEAM");
    if (!threads) return body();
#pragma omp parallel num_threads(std::atoi(threads))
#pragma omp single
    body();
}

#endif
