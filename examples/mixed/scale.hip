// The HIP half of the program. It has a C interface, so that any compiler and language can call it.

#include <hip/hip_runtime.h>

static __global__ void scale_kernel(double *x, int n, double factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= factor;
}

// Multiplies the n numbers at the device address x, and clears the first. Returns HIP's status.
extern "C" int scale(double *x, int n, double factor) {
  scale_kernel<<<(n + 63) / 64, 64>>>(x, n, factor);
  hipError_t status = hipGetLastError();
  if (status == hipSuccess) status = hipMemsetAsync(x, 0, sizeof *x, nullptr);
  // OpenMP does not wait for HIP's streams.
  return status == hipSuccess ? hipStreamSynchronize(nullptr) : status;
}
