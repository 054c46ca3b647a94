// The cost of allocating, first using and freeing, in time and in the host's memory.
#include "measure.h"

#include <fstream>
#include <future>
#include <malloc.h>

extern "C" bool toggle_hooks();

namespace {

/* This has the shim's own heap and its tables, and not what is only reserved. */
double resident_bytes() {
    // Free pages of the heap would otherwise take up some growth unseen.
    malloc_trim(0);
    std::ifstream totals("/proc/self/smaps_rollup");
    std::string word;
    while (totals >> word && word != "Anonymous:") {}
    double kib = 0;
    CHECK(!(totals >> kib).fail());
    return kib * 1024;
}

size_t free_vram() {
    size_t free_bytes, total;
    CHECK_HIP(hipMemGetInfo(&free_bytes, &total));
    return free_bytes;
}

/* BLOCK_SIZE has the size. Each needs a process, or it would use room that another has left. */
void memory_per_block(void *(*allocate)(size_t)) {
    const char *given = std::getenv("BLOCK_SIZE");
    CHECK(given != nullptr);
    const size_t size = std::stoull(given);
    // What the runtimes and the shim set up once is not the blocks'.
    allocate(size);
    // ROCr rounds up to 2 MiB.
    const size_t count = std::min<size_t>(10000, free_vram() / (size + (2 << 20)));
    const double before = resident_bytes();
    for (size_t index = 0; index < count; ++index)
        allocate(size);
    const char *tail = size % (1 << 20) == 4096 ? " and a page" : "";
    sample("a block of " + size_name(size) + tail, "this run", (resident_bytes() - before) / count);
}

void allocations(size_t size, size_t together, int threads, const char *setting) {
    // dlsym does not see the shim's wrappers of OpenMP's routines.
    const auto allocate = reinterpret_cast<decltype(&omp_target_alloc)>(dlsym(RTLD_DEFAULT, "omp_target_alloc"));
    const auto release = reinterpret_cast<decltype(&omp_target_free)>(dlsym(RTLD_DEFAULT, "omp_target_free"));
    const std::string measure = "allocate and free, " + size_name(size) + ", " +
                                std::to_string(together) + " at a time" + setting;
    const size_t count = size > 1 << 20 ? 4 : threads > 1 ? 2000 : std::max<size_t>(200 / together, 1);
    const auto turn = [&](auto allocate_one, auto free_one) {
        const auto work = [&] {
            std::vector<void *> blocks(together);
            return time_each(count, [&](size_t) {
                for (void *&block : blocks)
                    block = allocate_one(size, 0);
                for (void *block : blocks)
                    free_one(block, 0);
            });
        };
        std::vector<std::future<double>> others;
        for (int thread = 1; thread < threads; ++thread)
            others.push_back(std::async(std::launch::async, work));
        double total = work();
        for (std::future<double> &other : others)
            total += other.get();
        return total / threads / together;
    };
    for (int round = 0; round < (together > 200 ? 60 : threads > 1 ? 200 : 600); ++round) {
        sample(measure, "omphip", turn(omp_target_alloc, omp_target_free));
        if (!toggle_hooks())
            SKIP("this ROCr does not find tools by itself");
        sample(measure, "without", turn(allocate, release));
        toggle_hooks();
    }
}

void first_uses(size_t size, size_t alive) {
    constexpr size_t batch = 16;
    if (free_vram() < (batch + 1) * size)
        return;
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
    // The wait for a fill varies by more than the two differ.
    for (int round = 0; round < 400; ++round) {
        sample(measure, "omphip", time_each(20, mapped));
        sample(measure, "workaround", time_each(20, workaround));
    }
}

template <class Function, class Use>
void time_steps(const char *call, size_t size, Function direct, Function wrapped, Use use) {
    const auto wait = WRAPPED(hipDeviceSynchronize), direct_wait = DIRECT(hipDeviceSynchronize);
    const auto release = DIRECT(hipFree);
    const auto on_openmp = [&](size_t bytes, Function function, auto synchronise) {
        void *block = openmp_alloc(bytes);
        use(function, block);
        omp_target_free(block, 0);
        CHECK_HIP(synchronise());
    };
    const auto on_native = [&] {
        void *block = native_alloc(size);
        use(direct, block);
        CHECK_HIP(release(block));
        CHECK_HIP(direct_wait());
    };
    std::vector<Way> ways = {{"native", on_native}, {"control", on_native}};
    ways.push_back({"omphip", [&] { on_openmp(size, wrapped, wait); }});
    take_turns("allocate, " + std::string(call) + ", free and synchronise, " + size_name(size), ways, 8, 1.5);
}

} // namespace

CASE(never_meets_hip) {
    for (size_t size : {256, 64 << 10, 1 << 20, 8 << 20})
        allocations(size, 1, 1, "");
    for (size_t together : {4, 200, 10000})
        allocations(64 << 10, together, 1, "");
    for (size_t size : {256, 64 << 10})
        allocations(size, 1, 2, ", 2 threads");
    // These also leave the block that LLVM has cached no longer among the shim's newest.
    for (int alive = 0; alive < 100000; ++alive)
        openmp_alloc(512);
    for (size_t size : {256, 64 << 10})
        allocations(size, 1, 1, ", 100000 blocks alive");
}

CASE(first_use) {
    size_t alive = 0;
    for (size_t wanted : {16, 100000}) {
        for (; alive < wanted; ++alive)
            meet_hip(openmp_alloc(256));
        // Sizes above 8 KiB, which LLVM does not cache.
        for (size_t size : {16 << 10, 1 << 20, 64 << 20, 1 << 30})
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

/* A time step with a scratch array. Every way ends with a wait for the device. */
CASE(time_step) {
    for (size_t size : {64 << 10, 8 << 20}) {
        time_steps("query", size, DIRECT(hipPointerGetAttributes), WRAPPED(hipPointerGetAttributes),
                   [](auto query, void *block) {
                       hipPointerAttribute_t attributes;
                       CHECK_HIP(query(&attributes, block));
                   });
        time_steps("fill", size, DIRECT(hipMemset), WRAPPED(hipMemset),
                   [](auto fill, void *block) { CHECK_HIP(fill(block, 1, 4)); });
    }
}

/* The shim's share is the difference between these, run with it and without. */
CASE(memory_of_unused_blocks) { memory_per_block(openmp_alloc); }
CASE(memory_of_adopted_blocks) {
    memory_per_block([](size_t size) { return meet_hip(openmp_alloc(size)); });
}
CASE(memory_of_native_blocks) { memory_per_block(native_alloc); }

CASE(memory_over_time) {
    const auto cycles = [](size_t count) {
        for (size_t index = 0; index < count; ++index)
            omp_target_free(meet_hip(openmp_alloc(8200 + index % 97 * 1000)), 0);
        return resident_bytes();
    };
    const std::string measure = "memory before and after 200,000 allocate-use-free cycles";
    // The simulator's page tables grow for a while.
    sample(measure, "before", cycles(100000));
    sample(measure, "after", cycles(200000));
}
