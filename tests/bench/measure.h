/* What the benchmarks share. Each prints samples as `measure <tab> series <tab> value`. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <harness.h>

#include <chrono>
#include <cstdio>
#include <dlfcn.h>
#include <omp.h>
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

inline std::string size_name(size_t size) {
    if (size >= 2 << 20 || size == 1 << 20)
        return std::to_string(size >> 20) + " MiB";
    return size >= 1024 ? std::to_string(size >> 10) + " KiB" : std::to_string(size) + " B";
}

/* Unadopted memory crashes or is refused in the other settings. */
inline bool stock_hip_takes_openmp_memory() { return HIP_AT_LEAST(5, 5) && !bar_is_small(); }

#endif
