/* Wraps dlsym as overlays and tracers do, and uses it before any other constructor has run. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *dlsym(void *handle, const char *name) {
    void *(*next)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    printf("dlsym %s\n", name);
    return next(handle, name);
}

__attribute__((constructor)) static void probe(void) {
    const int has_hip = dlsym(RTLD_DEFAULT, "hipMalloc") != NULL, has_error = dlerror() != NULL;
    printf("%d %d %d\n", has_hip, has_error, dlsym(RTLD_DEFAULT, "getpid") == getpid);
}
