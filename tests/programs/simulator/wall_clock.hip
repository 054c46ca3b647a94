#include <hip/hip_runtime.h>

__global__ static void wait_for_ticks(uint64_t ticks) {
    const uint64_t start = __builtin_amdgcn_s_memrealtime();
    while (__builtin_amdgcn_s_memrealtime() - start < ticks) {
    }
}

hipError_t launch_wait_for_ticks(uint64_t ticks) {
    wait_for_ticks<<<1, 1>>>(ticks);
    return hipGetLastError();
}
