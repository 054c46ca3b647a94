// What the GPU does for an async fill or copy: counted on the simulator, timed on a real one.
#include "measure.h"

#include <cstdlib>

namespace {

constexpr size_t largest = 64 << 20;
const char *const operations[] = {"fill", "copy to device", "copy from device", "copy on device"};

struct Series {
    const char *name;
    bool through_wrapper;
    void *block, *other;
};

void transfer(const Series &series, int operation, size_t size, void *pinned, hipStream_t stream) {
    const auto fill = series.through_wrapper ? WRAPPED(hipMemsetAsync) : DIRECT(hipMemsetAsync);
    const auto copy = series.through_wrapper ? WRAPPED(hipMemcpyAsync) : DIRECT(hipMemcpyAsync);
    void *const ends[][2] = {{}, {series.block, pinned}, {pinned, series.block}, {series.block, series.other}};
    CHECK_HIP(operation == 0
                  ? fill(series.block, 1, size, stream)
                  : copy(ends[operation][0], ends[operation][1], size, hipMemcpyDefault, stream));
    CHECK_HIP(hipStreamSynchronize(stream));
}

} // namespace

CASE(transfers) {
    std::vector<Series> all = {{"native", false, native_alloc(largest), native_alloc(largest)},
                               {"omphip", true, openmp_alloc(largest), openmp_alloc(largest)}};
    if (stock_hip_takes_openmp_memory())
        all.push_back({"stock", false, openmp_alloc(largest), openmp_alloc(largest)});
    void *pinned = nullptr;
    hipStream_t stream;
    CHECK_HIP(hipHostMalloc(&pinned, largest, 0));
    CHECK_HIP(hipStreamCreate(&stream));
    for (int operation = 0; operation < 4; ++operation) {
        for (size_t size : {size_t{4}, size_t{4096}, size_t{1} << 20, largest}) {
            // The test suite leaves the slowest out.
            if (size == largest && std::getenv("ONLY_SMALL"))
                continue;
            const std::string measure = std::string(operations[operation]) + ", " + size_name(size);
            for (const Series &series : all) {
                const auto once = [&](size_t) { transfer(series, operation, size, pinned, stream); };
                // The first of a kind also sets up queues and signals.
                once(0);
                if (on_simulator()) {
                    const double packets_before = packets(), bytes_before = simulator_total(SIMGPU_BYTES_WRITTEN);
                    once(0);
                    sample("packets: " + measure, series.name, packets() - packets_before);
                    sample("bytes: " + measure, series.name, simulator_total(SIMGPU_BYTES_WRITTEN) - bytes_before);
                } else {
                    for (int round = 0; round < 5; ++round)
                        sample("GB/s: " + measure, series.name, size / time_each(4, once));
                }
            }
        }
    }
}
