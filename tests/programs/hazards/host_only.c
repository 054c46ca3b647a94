/* An OpenMP program that does not offload. */
//@ compilers: clang gcc
//@ openmp: host
//@ hip: none
//@ flags: -D_GNU_SOURCE
//@ env: OMP_TARGET_OFFLOAD=default
//@ without-shim: passes
#include "probes.h"

#include <omp.h>

CASE(runs_as_without_the_shim) {
    check_shim_is_as_asked();
    int *numbers = omp_alloc(100 * sizeof *numbers, omp_default_mem_alloc), sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += numbers[i] = i;
    CHECK_EQ(sum, 4950);
    omp_free(numbers, omp_default_mem_alloc);
    CHECK(!is_loaded("libhsa-runtime64") && !is_loaded("libamdhip64"));

#ifdef __clang__
    /* libomp turns these allocators on when it finds the names, which the shim wraps. */
    CHECK(!is_defined("llvm_omp_target_alloc_device"));
    CHECK_EQ(omp_get_num_devices(), 0);
    char *fallback = omp_alloc(64, llvm_omp_target_device_mem_alloc);
    CHECK(!fallback || strcmp(strcpy(fallback, "host"), "host") == 0);
#else
    char *host = omp_target_alloc(6, omp_get_initial_device());
    CHECK(strcmp(strcpy(host, "host"), "host") == 0);
    omp_target_free(host, omp_get_initial_device());
#endif
}
