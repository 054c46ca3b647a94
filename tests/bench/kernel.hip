#include <hip/hip_runtime.h>

__global__ void do_nothing(char *) {}

const void *empty_kernel() { return reinterpret_cast<const void *>(do_nothing); }
