/* A program that has threads, and opens its runtimes late, as Python does. */
//@ openmp: none
//@ hip: none
//@ flags: -D_GNU_SOURCE
//@ link: -Wl,--export-dynamic-symbol=setenv -Wl,--export-dynamic-symbol=unsetenv
//@ library: ../callers/owner.c
#include "../callers/reach.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define TEXT(token) #token
#define SONAME(major) "libamdhip64.so." TEXT(major)

static int has_threads;

static void check_is_safe(const char *name) {
    if (has_threads && strncmp(name, "HSA_TOOLS", strlen("HSA_TOOLS")) == 0)
        FAIL("%s is written while another thread may read the environment", name);
}

int setenv(const char *name, const char *value, int overwrite) {
    check_is_safe(name);
    return ((__typeof__(&setenv))dlsym(RTLD_NEXT, "setenv"))(name, value, overwrite);
}

int unsetenv(const char *name) {
    check_is_safe(name);
    return ((__typeof__(&unsetenv))dlsym(RTLD_NEXT, "unsetenv"))(name);
}

static void *idle(void *nothing) {
    pause();
    return nothing;
}

static void *open_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        FAIL("%s", dlerror());
    return library;
}

/* ROCr 5.2 loads only the tools that a variable names, and the shim still has to be one. */
//@ only: hip5.2|hip7.2
//@ variant: openmp_first
//@ variant: hip_first HIP_FIRST=1
CASE(the_environment_is_never_written) {
    pthread_t thread;
    has_threads = pthread_create(&thread, NULL, idle, NULL) == 0;
    CHECK(has_threads);
    if (getenv("HIP_FIRST"))
        CHECK_EQ(((__typeof__(&hipInit))symbol(open_library(SONAME(HIP_VERSION_MAJOR)), "hipInit"))(0), hipSuccess);
    void *owner = open_library(getenv("LIBRARY_owner"));
    void *block = ((__typeof__(&owner_allocate))symbol(owner, "owner_allocate"))(SIZE);
    exercise(hip_from(symbol, open_library(SONAME(HIP_VERSION_MAJOR))), block, symbol(owner, "owner_increment"));
    ((__typeof__(&owner_free))symbol(owner, "owner_free"))(block);
    CHECK_EQ(getenv("HSA_TOOLS_LIB"), NULL);
}
