/* An offloading program that has no HIP, and would use it if it found it. */
//@ compilers: clang gcc
//@ hip: none
//@ flags: -D_GNU_SOURCE
//@ without-shim: passes
#include "probes.h"

#include <regions.h>

__attribute__((weak)) int hipMemset(void *, int, size_t);
__attribute__((weak)) int hipFree(void *);

//@ variant: lazy
//@ variant: eager OMPHIP_ADOPT=eager
//@ only: lazy|!no-shim
CASE(hip_is_neither_found_nor_loaded) {
    check_shim_is_as_asked();
    CHECK_GE(omp_get_num_devices(), 1);
    unsigned char bytes[64], *block = omp_target_alloc(1 << 20, 0);
    region_fill(block, 1, sizeof bytes, 0);
    copy_from_device(bytes, block, sizeof bytes, 0);
    CHECK_FILLED(bytes, 1, sizeof bytes);
    omp_target_free(block, 0);

    CHECK(!hipMemset && !hipFree);
    CHECK(!is_defined("hipMalloc") && !is_defined("hipMemcpyAsync") && !is_defined("hipFree"));
    CHECK(!is_loaded("libamdhip64"));
}
