// Fills and copies on OpenMP memory, which an OpenMP kernel then reads.
//@ origins: target_alloc interior map
//@ part: queries.cpp hip_memory.cpp in_turn.cpp
//@ source: kernel.hip
#include <harness.h>

#include <algorithm>

static const size_t size = 1000;

//@ without-shim[hip<5.5]: refused
//@ without-shim[hip>=5.5 hip<7 small]: crashes
//@ without-shim[hip>=7]: passes
CASE(fill) {
    Bytes expected = pattern(size);
    const Buffer buffer(expected);
    CHECK_HIP(hipMemset(buffer.data + 3, 0x5a, size - 10));
    std::fill_n(expected.begin() + 3, size - 10, 0x5a);
    CHECK_SAME(buffer.read_in_region(), expected);
}

//@ without-shim[hip<5.5]: refused|crashes
//@ without-shim[hip>=5.5 small]: crashes
CASE(copy_from_host) {
    const Buffer buffer(pattern(size, 1));
    const Bytes expected = pattern(size, 2);
    CHECK_HIP(hipMemcpy(buffer.data, expected.data(), size, hipMemcpyHostToDevice));
    CHECK_SAME(buffer.read_in_region(), expected);
}

//@ without-shim[hip<5.5]: refused|crashes
//@ without-shim[hip>=5.5 small]: crashes
CASE(copy_to_host) {
    Bytes expected = pattern(size);
    const Buffer buffer(expected);
    region_add(buffer.data, 1, size, buffer.device);
    for (unsigned char &byte : expected)
        byte++;
    Bytes host(size);
    CHECK_HIP(hipMemcpy(host.data(), buffer.data, size, hipMemcpyDeviceToHost));
    CHECK_SAME(host, expected);
}

//@ without-shim[hip<6 small]: fails
//@ without-shim[hip>=6]: passes
CASE(copy_on_device) {
    const Bytes expected = pattern(size, 1);
    const Buffer from(expected), to(pattern(size, 2));
    CHECK_HIP(hipMemcpy(to.data, from.data, size, hipMemcpyDeviceToDevice));
    CHECK_SAME(to.read_in_region(), expected);
}

CASE(copy_through_hip_memory) {
    const Bytes expected = pattern(size, 1);
    const Buffer from(expected), native(pattern(size, 2), ORIGIN_HIP_MALLOC), to(pattern(size, 3));
    CHECK_HIP(hipMemcpy(native.data, from.data, size, hipMemcpyDeviceToDevice));
    CHECK_HIP(hipMemcpy(to.data, native.data, size, hipMemcpyDeviceToDevice));
    CHECK_SAME(to.read_in_region(), expected);
}

// Large enough to pass by LLVM's cache of freed blocks.
//@ origins: none
//@ env: OMPHIP_LOG=debug
//@ stderr: seen
//@ stderr: adopted
//@ stderr: parked
//@ stderr: released
CASE(log_tells_a_blocks_life) {
    {
        const Buffer buffer(1 << 16);
        CHECK_HIP(hipMemset(buffer.data, 1, 16));
    }
    CHECK_HIP(hipDeviceSynchronize());
}
