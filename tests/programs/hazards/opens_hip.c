/* A program that opens HIP itself, beside a preloaded tool that wraps one of its functions. */
//@ hip: none
//@ flags: -D_GNU_SOURCE
#include <regions.h>

#include <dlfcn.h>

/* The stack of HIP 6.0 has no `libamdhip64.so` on the search path. */
//@ only: !hip6.0
//@ variant: tool_first
//@ variant: shim_first
//@ preload[tool_first]: fill_counter.c shim
//@ preload[shim_first]: shim fill_counter.c
CASE(a_tool_sees_each_call_once) {
    CHECK(dlopen("libamdhip64.so", RTLD_LAZY | RTLD_GLOBAL));
    int (*fill)(void *, int, size_t) = dlsym(RTLD_DEFAULT, "hipMemset");
    int (*synchronize)(void) = dlsym(RTLD_DEFAULT, "hipDeviceSynchronize");
    const int *counted = dlsym(RTLD_DEFAULT, "counted_fills");
    unsigned char bytes[64], *block = omp_target_alloc(1 << 20, 0);
    CHECK(fill && synchronize && counted && block);
    CHECK_EQ(fill(block, 7, sizeof bytes), 0);
    CHECK_EQ(synchronize(), 0);
    CHECK_EQ(*counted, 1);
    copy_from_device(bytes, block, sizeof bytes, 0);
    CHECK_FILLED(bytes, 7, sizeof bytes);
    omp_target_free(block, 0);
}
