/* Calls HIP before the shim's constructor has run. */
//@ openmp: none
#include <hip/hip_runtime_api.h>

int early_status = -1;

__attribute__((constructor)) static void call_hip(void) { early_status = hipMemsetAsync(NULL, 0, 0, NULL); }
