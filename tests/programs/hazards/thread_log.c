/* A preloaded library that prints a line for each thread that a GPU runtime or the shim starts.
 * Counting live threads instead would race with those that end. HIP's compiler starts threads only
 * when its cache misses, so other libraries' threads are left out. */
//@ shared
//@ openmp: none
//@ hip: none
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
    static const char *const watched[] = {"libomphip", "libamdhip64", "libhsa-runtime64"};
    Dl_info library;
    if (dladdr((void *)start, &library))
        for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
            if (strstr(library.dli_fname, watched[i]))
                printf("a thread starts in %s\n", watched[i]);
    const __typeof__(&pthread_create) next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attributes, start, argument);
}
