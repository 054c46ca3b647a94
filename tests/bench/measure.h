/* What the benchmarks share. Each prints samples as `measure <tab> series <tab> value`. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <harness.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <dlfcn.h>
#include <functional>
#include <omp.h>
#include <random>
#include <string>

/* HIP's own entry point, which no wrapper sees, and the one that a program's call reaches. */
#define DIRECT(function) reinterpret_cast<decltype(&function)>(entry_point(#function, true))
#define WRAPPED(function) reinterpret_cast<decltype(&function)>(entry_point(#function, false))

inline void *entry_point(const char *name, bool direct) {
    const std::string soname = "libamdhip64.so." + std::to_string(HIP_VERSION_MAJOR);
    // On HIP's handle too, dlsym would give the wrapper.
    void *function = direct ? dlvsym(dlopen(soname.c_str(), RTLD_LAZY), name, "hip_4.2") : dlsym(RTLD_DEFAULT, name);
    CHECK(function != nullptr);
    return function;
}

/* The headers overload hipMalloc, so its type has to be spelt out. */
inline void *native_alloc(size_t size) {
    static const auto allocate =
        reinterpret_cast<hipError_t (*)(void **, size_t)>(entry_point("hipMalloc", true));
    void *block = nullptr;
    CHECK_HIP(allocate(&block, size));
    return block;
}

inline void *openmp_alloc(size_t size) {
    void *block = omp_target_alloc(size, 0);
    CHECK(block != nullptr);
    return block;
}

/* The first HIP use of a block, which adopts it when the shim is there. */
inline void *meet_hip(void *block) {
    hipPointerAttribute_t attributes;
    CHECK_HIP(hipPointerGetAttributes(&attributes, block));
    return block;
}

/* Nanoseconds for one of `count` steps. */
template <class Step> double time_each(size_t count, Step step) {
    const auto start = std::chrono::steady_clock::now();
    for (size_t index = 0; index < count; ++index)
        step(index);
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    return took.count() / count;
}

inline void sample(const std::string &measure, const char *series, double value) {
    std::printf("%s\t%s\t%.2f\n", measure.c_str(), series, value);
}

inline double simulator_total(simgpu_counter counter) {
    return static_cast<double>(SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, counter));
}

/* Everything that the simulated GPU has been asked to do so far. */
inline double packets() {
    return simulator_total(SIMGPU_DISPATCHES) + simulator_total(SIMGPU_BARRIERS) +
           simulator_total(SIMGPU_SDMA_TRANSFERS);
}

/* One of the alternatives for a piece of work. */
struct Way {
    const char *series;
    std::function<void()> once;
};

/* Gives each way a turn of `count` repeats, in a new order every round, for about `seconds`. */
inline void take_turns(const std::string &measure, std::vector<Way> ways, size_t count, double seconds) {
    std::mt19937 order(1);
    // The first of a kind also sets up queues and signals.
    for (const Way &way : ways)
        way.once();
    double spent = 0;
    for (int round = 0; round < 5 || spent < seconds * 1e9; ++round) {
        std::shuffle(ways.begin(), ways.end(), order);
        for (const Way &way : ways) {
            const double took = time_each(count, [&](size_t) { way.once(); });
            sample(measure, way.series, took);
            spent += took * count;
        }
    }
}

inline std::string size_name(size_t size) {
    if (size >= 2 << 20 || size == 1 << 20)
        return std::to_string(size >> 20) + " MiB";
    return size >= 1024 ? std::to_string(size >> 10) + " KiB" : std::to_string(size) + " B";
}

/* Unadopted memory crashes or is refused in the other settings. */
inline bool stock_hip_takes_openmp_memory() { return HIP_AT_LEAST(5, 5) && !bar_is_small(); }

#endif
