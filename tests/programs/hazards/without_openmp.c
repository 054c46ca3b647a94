/* A HIP program that has no OpenMP. */
//@ openmp: none
//@ flags: -D_GNU_SOURCE
//@ without-shim: passes
#include "probes.h"

#include <hip_status.h>

CASE(openmp_is_neither_found_nor_loaded) {
    check_shim_is_as_asked();
    void *native = NULL;
    unsigned char bytes[64];
    CHECK_HIP(hipMalloc(&native, sizeof bytes));
    CHECK_HIP(hipMemset(native, 1, sizeof bytes));
    CHECK_HIP(hipMemcpy(bytes, native, sizeof bytes, hipMemcpyDeviceToHost));
    CHECK_FILLED(bytes, 1, sizeof bytes);
    CHECK_HIP(hipFree(native));

    CHECK(!is_defined("omp_target_alloc") && !is_defined("acc_malloc"));
    CHECK(!is_defined("__tgt_register_lib") && !is_defined("omp_get_interop_ptr"));
    CHECK(!is_loaded("libomp.") && !is_loaded("libomptarget") && !is_loaded("libgomp"));
    /* A function of a newer HIP is found only where HIP has it. */
    CHECK_EQ(is_defined("hipMemcpyBatchAsync"), HIP_AT_LEAST(7, 1));
    CHECK(is_defined("hipMemcpyAsync"));
}
