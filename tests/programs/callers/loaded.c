/* A program that links neither runtime, and opens both itself. */
//@ compilers: clang gcc
//@ openmp: none
//@ hip: none
//@ library: owner.c application.cpp
//@ without-shim[clang hip6.4]: fails
#define _GNU_SOURCE
#include "reach.h"

#include <stdlib.h>

#define TEXT(token) #token
#define SONAME(major) "libamdhip64.so." TEXT(major)

struct owner {
    __typeof__(&owner_allocate) allocate;
    __typeof__(&owner_free) release;
    __typeof__(&owner_increment) increment;
};

static void *open_library(const char *path, int flags) {
    void *library = dlopen(path, RTLD_NOW | flags);
    if (!library)
        FAIL("%s", dlerror());
    return library;
}

static struct owner open_owner(void) {
    void *library = open_library(getenv("LIBRARY_owner"), RTLD_LOCAL);
    return (struct owner){symbol(library, "owner_allocate"), symbol(library, "owner_free"),
                          symbol(library, "owner_increment")};
}

static struct hip open_hip(void) { return hip_from(symbol, open_library(SONAME(HIP_VERSION_MAJOR), RTLD_LOCAL)); }

static void run_application(int flags) {
    void (*run)(void) = symbol(open_library(getenv("LIBRARY_application"), flags), "run_application");
    run();
}

CASE(application_in_the_global_scope) { run_application(RTLD_GLOBAL); }

/* The loader then binds the library to the real HIP, and the shim must take its calls back. */
//@ variant: lazy
//@ variant: eager OMPHIP_ADOPT=eager
CASE(application_with_deep_binding) {
    /* ROCr itself must bind as usual, or it would pass by the simulator too. */
    open_library("libhsa-runtime64.so.1", RTLD_LOCAL);
    run_application(RTLD_LOCAL | RTLD_DEEPBIND);
}

/* The second round meets the block that the first one freed. */
//@ variant: lazy
//@ variant: eager OMPHIP_ADOPT=eager
CASE(dlsym_on_a_handle) {
    const struct hip hip = open_hip();
    const struct owner owner = open_owner();
    for (int round = 0; round < 2; round++) {
        void *device = owner.allocate(SIZE);
        exercise(hip, device, owner.increment);
        owner.release(device);
    }
}

CASE(hip_opened_after_the_allocation) {
    const struct owner owner = open_owner();
    void *older = owner.allocate(SIZE);
    const struct hip hip = open_hip();
    void *newer = owner.allocate(SIZE);
    exercise(hip, older, owner.increment);
    exercise(hip, newer, owner.increment);
    owner.release(older);
    owner.release(newer);
}

/* LLVM's runtime ends with its last image, and crashes if it is then asked anything. */
//@ compilers: clang
//@ only: hip>=5.7
//@ without-shim[clang hip6.4]: passes
CASE(symbol_call_after_the_offload_library_has_gone) {
    static int plain;
    void *address = NULL;
    open_library(SONAME(HIP_VERSION_MAJOR), RTLD_GLOBAL);
    void *library = open_library(getenv("LIBRARY_owner"), RTLD_LOCAL);
    __typeof__(&owner_allocate) allocate = symbol(library, "owner_allocate");
    __typeof__(&owner_free) release = symbol(library, "owner_free");
    release(allocate(SIZE));
    __typeof__(&hipGetSymbolAddress) look_up = symbol(RTLD_DEFAULT, "hipGetSymbolAddress");
    CHECK_EQ(look_up(&address, &plain), hipErrorInvalidSymbol);
    CHECK_EQ(dlclose(library), 0);
    CHECK_EQ(look_up(&address, &plain), hipErrorInvalidSymbol);
}
