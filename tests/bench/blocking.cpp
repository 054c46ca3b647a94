// Fills and copies without `Async`: their GPU packets on the simulator, and their time.
#include "measure.h"

namespace {

constexpr size_t largest = 64 << 20;

/* One kind of memory, and the entry points through which it is used. */
struct Side {
    const char *series;
    decltype(&hipMemcpy) copy;
    decltype(&hipMemcpy2D) copy_rows;
    decltype(&hipMemset) fill;
    char *block, *other;
    /* On hipMalloc memory, a program has to add the wait that omphip adds for it. */
    bool must_wait;
};

struct Call {
    const char *name;
    /* Whether HIP returns before the work has ended, on its own memory. */
    bool returns_early;
    bool is_timed;
    std::function<hipError_t(const Side &, size_t)> make;
};

Side side(const char *series, bool is_wrapped, void *(*allocate)(size_t)) {
    const auto block = [&] { return static_cast<char *>(allocate(largest + 64)); };
    return {series,
            is_wrapped ? WRAPPED(hipMemcpy) : DIRECT(hipMemcpy),
            is_wrapped ? WRAPPED(hipMemcpy2D) : DIRECT(hipMemcpy2D),
            is_wrapped ? WRAPPED(hipMemset) : DIRECT(hipMemset),
            block(),
            block(),
            allocate == native_alloc};
}

std::vector<Call> all_calls(void *pageable, void *pinned) {
    using S = const Side &;
    const hipMemcpyKind up = hipMemcpyHostToDevice, down = hipMemcpyDeviceToHost;
    const bool early = HIP_AT_LEAST(5, 5);
    return {
        {"hipMemcpy to device", false, true, [=](S s, size_t n) { return s.copy(s.block, pageable, n, up); }},
        {"hipMemcpy from device", false, true, [=](S s, size_t n) { return s.copy(pageable, s.block, n, down); }},
        {"hipMemcpy on device", early, true,
         [](S s, size_t n) { return s.copy(s.block, s.other, n, hipMemcpyDeviceToDevice); }},
        {"hipMemset", early, true, [](S s, size_t n) { return s.fill(s.block, 1, n); }},
        {"hipMemset at an offset", false, false, [](S s, size_t n) { return s.fill(s.block + 64, 1, n); }},
        {"hipMemcpy from pinned", false, false, [=](S s, size_t n) { return s.copy(s.block, pinned, n, up); }},
        {"hipMemcpyDefault to pageable", false, false,
         [=](S s, size_t n) { return s.copy(pageable, s.block, n, hipMemcpyDefault); }},
        {"hipMemcpy2D to device", false, false,
         [=](S s, size_t n) { return s.copy_rows(s.block, n / 2, pageable, n / 2, n / 2, 2, up); }},
    };
}

/* The fewest of a few tries: a wait for work that happens to have ended may need no packet. */
double packets_of(const Way &way) {
    double fewest = 1e9;
    for (int attempt = 0; attempt < 4; ++attempt) {
        const double before = packets();
        way.once();
        fewest = std::min(fewest, packets() - before);
    }
    return fewest;
}

template <class Measure> void for_each_call(std::vector<size_t> sizes, Measure measure) {
    std::vector<Side> sides = {side("native", false, native_alloc), side("control", false, native_alloc),
                               side("omphip", true, openmp_alloc)};
    // HIP 6.0 crashes in large or 2D copies between unadopted and pageable memory.
    if (stock_hip_takes_openmp_memory() && (!HIP_AT_LEAST(6, 0) || HIP_AT_LEAST(6, 1)))
        sides.push_back(side("stock", false, openmp_alloc));
    const auto wait = DIRECT(hipStreamSynchronize);
    Bytes pageable(sizes.back(), 1);
    void *pinned = nullptr;
    CHECK_HIP(hipHostMalloc(&pinned, sizes.back(), 0));
    for (const Call &call : all_calls(pageable.data(), pinned)) {
        for (size_t size : sizes) {
            std::vector<Way> ways;
            for (const Side &side : sides)
                ways.push_back({side.series, [&] {
                                    CHECK_HIP(call.make(side, size));
                                    if (call.returns_early && side.must_wait)
                                        CHECK_HIP(wait(nullptr));
                                }});
            measure(call, std::string(call.name) + ", " + size_name(size), size, ways);
        }
    }
}

} // namespace

CASE(blocking_packets) {
    for_each_call({4, 1 << 20}, [](const Call &, const std::string &name, size_t, const std::vector<Way> &ways) {
        for (const Way &way : ways) {
            sample("packets: " + name, way.series, packets_of(way));
            // Without omphip a call can leave work behind, which the next would be charged with.
            CHECK_HIP(hipDeviceSynchronize());
        }
    });
}

CASE(blocking_times) {
    const auto time = [](const Call &call, const std::string &name, size_t size, const std::vector<Way> &ways) {
        // The simulator interprets kernels, and would take minutes over the largest.
        const bool is_kernel = call.name != std::string("hipMemcpy to device") &&
                               call.name != std::string("hipMemcpy from device");
        if (call.is_timed && !(size == largest && is_kernel && on_simulator()))
            take_turns(name, ways, size <= 4096 ? 4 : 1, 1.5);
    };
    for_each_call({4, 4096, 1 << 20, largest}, time);
}
