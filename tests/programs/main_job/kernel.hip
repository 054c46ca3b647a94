#include "kernel.h"

#include <hip/hip_runtime.h>

static constexpr unsigned block_size = 64;

__global__ static void multiply(unsigned char *bytes, unsigned size, unsigned char factor) {
    const unsigned i = blockIdx.x * block_size + threadIdx.x;
    if (i < size)
        bytes[i] *= factor;
}

hipError_t launch_multiply(unsigned char *bytes, unsigned size, unsigned char factor) {
    multiply<<<(size + block_size - 1) / block_size, block_size>>>(bytes, size, factor);
    return hipGetLastError();
}
