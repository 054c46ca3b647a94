#include <hip/hip_runtime.h>

__device__ char hip_variable[32768];

extern "C" const void *hip_variable_symbol() { return HIP_SYMBOL(hip_variable); }
