// A HIP variable for mistakes.c, which cannot declare one.
#include <hip/hip_runtime.h>

__constant__ int coefficients[16];

extern "C" void *placeholder_of_coefficients() { return coefficients; }
