// The GPU's clocks against the host's. Each check is an order of events, which no load can upset.
//@ only: hip>=5.7
#include <harness.h>

#include <chrono>

hipError_t launch_wait_for_ticks(uint64_t ticks);

#if HIP_AT_LEAST(5, 7)
CASE(the_wall_clock_ticks_at_the_rate_that_hip_reports) {
    constexpr int MILLISECONDS = 50;
    int khz = 0;
    CHECK_HIP(hipDeviceGetAttribute(&khz, hipDeviceAttributeWallClockRate, 0));
    CHECK_EQ(khz, 25000);
    hipEvent_t before, after;
    CHECK_HIP(hipEventCreate(&before));
    CHECK_HIP(hipEventCreate(&after));
    CHECK_HIP(launch_wait_for_ticks(0));
    CHECK_HIP(hipDeviceSynchronize());

    const auto start = std::chrono::steady_clock::now();
    CHECK_HIP(hipEventRecord(before, nullptr));
    CHECK_HIP(launch_wait_for_ticks(uint64_t{MILLISECONDS} * khz));
    CHECK_HIP(hipEventRecord(after, nullptr));
    CHECK_HIP(hipEventSynchronize(after));
    const std::chrono::duration<float, std::milli> host = std::chrono::steady_clock::now() - start;
    CHECK_GE(host.count(), MILLISECONDS);

    // ROCr converts timestamps by the ratio of two readings of both clocks, which is not exact.
    float gpu = 0;
    CHECK_HIP(hipEventElapsedTime(&gpu, before, after));
    CHECK_GE(gpu, MILLISECONDS / 2);
    CHECK_LE(gpu, 2 * host.count());
}
#endif
