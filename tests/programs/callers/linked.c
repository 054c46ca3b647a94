/* A program that links HIP, and a shared library with the offload code. */
//@ compilers: clang gcc
//@ openmp: none
//@ link-library: owner.c
//@ without-shim[clang]: fails
#define _GNU_SOURCE
#include "reach.h"

#include <hip_status.h>

static void exercise_new_block(struct hip hip) {
    void *device = owner_allocate(SIZE);
    exercise(hip, device, owner_increment);
    owner_free(device);
}

CASE(offload_code_in_a_library) {
    exercise_new_block((struct hip){hipMemset, hipMemcpy, hipMemGetAddressRange, hipStreamSynchronize});
}

/* The global scope has the shim first, so this needs no eager adoption. */
CASE(dlsym_in_the_global_scope) {
    /* Keeps HIP linked under --as-needed. */
    CHECK(hipGetErrorName(hipSuccess) != NULL);
    exercise_new_block(hip_from(symbol, RTLD_DEFAULT));
}

static void *procedure_address(void *unused, const char *name) {
    (void)unused;
#if HIP_AT_LEAST(6, 2)
    void *address = NULL;
    CHECK_HIP(hipGetProcAddress(name, &address, HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR, 0, NULL));
    return address;
#else
    FAIL("this HIP has no hipGetProcAddress to find %s with", name);
#endif
}

//@ only: hip>=6.2
CASE(through_hipGetProcAddress) { exercise_new_block(hip_from(procedure_address, NULL)); }
