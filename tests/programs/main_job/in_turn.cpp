// Both runtimes' kernels work on one buffer.
#include "kernel.h"

#include <harness.h>

//@ without-shim[small target_alloc]: fails
CASE(hip_kernel_and_region) {
    Bytes expected = pattern(500);
    const Buffer buffer(expected.size());
    CHECK_HIP(hipMemcpy(buffer.data, expected.data(), buffer.size, hipMemcpyHostToDevice));
    for (int turn = 1; turn <= 3; turn++) {
        CHECK_HIP(launch_multiply(buffer.data, buffer.size, 3));
        CHECK_HIP(hipDeviceSynchronize());
        region_add(buffer.data, turn, buffer.size, buffer.device);
        for (unsigned char &byte : expected)
            byte = byte * 3 + turn;
    }
    Bytes host(buffer.size);
    CHECK_HIP(hipMemcpy(host.data(), buffer.data, buffer.size, hipMemcpyDeviceToHost));
    CHECK_SAME(host, expected);
}
