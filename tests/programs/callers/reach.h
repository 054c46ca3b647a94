/* The main job through function pointers, so that one check serves every way to reach HIP. */
#pragma once

#include "owner.h"

#include <check.h>

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <string.h>

/* Above the sizes that LLVM caches, so that a free reaches ROCr. */
enum { SIZE = 10000, TOUCHED = 300 };

struct hip {
    __typeof__(&hipMemset) fill;
    __typeof__(&hipMemcpy) copy;
    __typeof__(&hipMemGetAddressRange) range;
    __typeof__(&hipStreamSynchronize) synchronize;
};

static inline void *symbol(void *library, const char *name) {
    void *address = dlsym(library, name);
    if (!address)
        FAIL("%s", dlerror());
    return address;
}

static inline struct hip hip_from(void *(*look_up)(void *, const char *), void *library) {
    return (struct hip){look_up(library, "hipMemset"), look_up(library, "hipMemcpy"),
                        look_up(library, "hipMemGetAddressRange"),
                        look_up(library, "hipStreamSynchronize")};
}

/* `device` is a block of SIZE bytes. */
static inline void exercise(struct hip hip, void *device, __typeof__(&owner_increment) increment) {
    unsigned char expected[TOUCHED], seen[TOUCHED];
    make_pattern(expected, TOUCHED, 1);
    CHECK_EQ(hip.copy(device, expected, TOUCHED, hipMemcpyHostToDevice), hipSuccess);
    CHECK_EQ(hip.fill((char *)device + 100, 41, 100), hipSuccess);
    /* A call that passes by the shim's wrappers may return early, as on hipMalloc memory. */
    CHECK_EQ(hip.synchronize(NULL), hipSuccess);
    increment((char *)device + 100, 100);
    memset(expected + 100, 42, 100);
    CHECK_EQ(hip.copy(seen, device, TOUCHED, hipMemcpyDeviceToHost), hipSuccess);
    CHECK_BYTES(seen, expected, TOUCHED);

    hipDeviceptr_t base = NULL;
    size_t size = 0;
    CHECK_EQ(hip.range(&base, &size, (char *)device + 1), hipSuccess);
    CHECK_EQ(base, device);
    CHECK_EQ(size, SIZE);
}
