// The cost of allocating, first using and freeing, in time and in the host's memory.
#include "measure.h"

#include <malloc.h>

namespace {

double heap_bytes() {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void first_uses(size_t size, size_t alive) {
    constexpr size_t batch = 16;
    const std::string measure =
        "first use, " + size_name(size) + ", " + std::to_string(alive) + " blocks alive";
    for (int round = 0; round < 60; ++round) {
        void *fresh[batch], *native[batch];
        for (void *&block : fresh)
            block = openmp_alloc(size);
        sample(measure, "omphip", time_each(batch, [&](size_t at) { meet_hip(fresh[at]); }));
        // Always the cheapest hipMalloc, so that a cost that grew with size would show.
        sample(measure, "native", time_each(batch, [&](size_t at) { native[at] = native_alloc(4096); }));
        for (size_t at = 0; at < batch; ++at) {
            omp_target_free(fresh[at], 0);
            CHECK_HIP(hipFree(native[at]));
        }
        // This releases the parked blocks, so that the next ones are new to HIP.
        CHECK_HIP(hipDeviceSynchronize());
    }
}

template <class Use> void use_mapped(unsigned char *host, size_t size, Use use) {
#pragma omp target data map(alloc : host[0 : size]) use_device_ptr(host)
    use(host);
}

template <class Use> void map_cycles(const char *call, size_t size, Use use) {
    const std::string measure = "map, " + std::string(call) + " and unmap, " + size_name(size);
    Bytes array(size);
    const auto mapped = [&](size_t) { use_mapped(array.data(), size, use); };
    const auto workaround = [&](size_t) {
        void *block = native_alloc(size);
        CHECK_EQ(omp_target_associate_ptr(array.data(), block, size, 0, 0), 0);
        mapped(0);
        CHECK_EQ(omp_target_disassociate_ptr(array.data(), 0), 0);
        CHECK_HIP(DIRECT(hipFree)(block));
    };
    for (int round = 0; round < 40; ++round) {
        sample(measure, "omphip", time_each(20, mapped));
        sample(measure, "workaround", time_each(20, workaround));
    }
}

} // namespace

extern "C" bool toggle_hooks();

CASE(never_meets_hip) {
    // dlsym does not see the shim's wrappers of OpenMP's routines.
    const auto allocate = reinterpret_cast<decltype(&omp_target_alloc)>(dlsym(RTLD_DEFAULT, "omp_target_alloc"));
    const auto release = reinterpret_cast<decltype(&omp_target_free)>(dlsym(RTLD_DEFAULT, "omp_target_free"));
    const struct {
        size_t size, together;
    } patterns[] = {{256, 1}, {64 << 10, 1}, {1 << 20, 1}, {8 << 20, 1}, {64 << 10, 4}, {64 << 10, 200}};
    for (const auto &pattern : patterns) {
        const std::string measure = "allocate and free, " + size_name(pattern.size) + ", " +
                                    std::to_string(pattern.together) + " at a time";
        std::vector<void *> blocks(pattern.together);
        const auto turn = [&](auto allocate_one, auto free_one) {
            const size_t count = pattern.size > 1 << 20 ? 4 : 200 / blocks.size();
            return time_each(count, [&](size_t) {
                for (void *&block : blocks)
                    block = allocate_one(pattern.size, 0);
                for (void *block : blocks)
                    free_one(block, 0);
            }) / blocks.size();
        };
        for (int round = 0; round < 600; ++round) {
            sample(measure, "omphip", turn(omp_target_alloc, omp_target_free));
            if (!toggle_hooks())
                SKIP("this ROCr does not find tools by itself");
            sample(measure, "without", turn(allocate, release));
            toggle_hooks();
        }
    }
}

CASE(first_use) {
    size_t alive = 0;
    for (size_t wanted : {16, 100000}) {
        for (; alive < wanted; ++alive)
            meet_hip(openmp_alloc(256));
        // Sizes above 8 KiB, which LLVM does not cache.
        for (size_t size : {16 << 10, 1 << 20, 64 << 20})
            first_uses(size, alive);
    }
}

CASE(map_cycle) {
    hipStream_t stream;
    CHECK_HIP(hipStreamCreate(&stream));
    for (size_t size : {64 << 10, 8 << 20}) {
        map_cycles("query", size, meet_hip);
        map_cycles("fill", size, [&](void *block) {
            CHECK_HIP(hipMemsetAsync(block, 1, 16, stream));
            CHECK_HIP(hipStreamSynchronize(stream));
        });
    }
}

/* Run with the shim and without: the shim's share is the difference. */
CASE(memory_per_block) {
    for (size_t size : {256, 100 << 10, (2 << 20) + 4096}) {
        const size_t count = size == 256 ? 100000 : size < 1 << 20 ? 5000 : 500;
        const double before = heap_bytes();
        for (size_t index = 0; index < count; ++index)
            openmp_alloc(size);
        const std::string name = size_name(size) + (size > 1 << 20 ? " and a page" : "");
        sample("heap for a block of " + name, "this run", (heap_bytes() - before) / count);
    }
}

/* Adoption has HIP make a record, as hipMalloc does. ROCr's record is there already. */
CASE(memory_per_adoption) {
    std::vector<void *> blocks(20000);
    meet_hip(openmp_alloc(256));
    for (void *&block : blocks)
        block = openmp_alloc(256);
    const std::string measure = "heap for adopting a block, beyond that for a `hipMalloc`";
    double before = heap_bytes();
    for (void *block : blocks)
        meet_hip(block);
    sample(measure, "omphip", (heap_bytes() - before) / blocks.size());
    before = heap_bytes();
    for (void *&block : blocks)
        block = native_alloc(256);
    sample(measure, "without", (heap_bytes() - before) / blocks.size());
}

CASE(memory_over_time) {
    const auto cycles = [](size_t count) {
        for (size_t index = 0; index < count; ++index) {
            omp_target_free(meet_hip(openmp_alloc(8200 + index % 97 * 1000)), 0);
            if (index % 200 == 199)
                CHECK_HIP(hipDeviceSynchronize());
        }
        return heap_bytes();
    };
    const std::string measure = "heap before and after a million allocate-use-free cycles";
    sample(measure, "before", cycles(20000));
    sample(measure, "after", cycles(1000000));
}
