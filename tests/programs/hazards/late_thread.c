/* A preloaded library that does to omphip's thread what a busy machine can: it does not get to run
 * until every library has been torn down. */
//@ shared
//@ openmp: none
//@ hip: none
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *(*body)(void *);
static int is_torn_down;

static void *run_late(void *argument) {
    while (!__atomic_load_n(&is_torn_down, __ATOMIC_ACQUIRE))
        usleep(1000);
    return body(argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
    Dl_info library;
    if (dladdr((void *)start, &library) && strstr(library.dli_fname, "libomphip")) {
        body = start;
        start = run_late;
    }
    const __typeof__(&pthread_create) next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attributes, start, argument);
}

static void let_it_run(int status, void *nothing) {
    (void)status, (void)nothing;
    __atomic_store_n(&is_torn_down, 1, __ATOMIC_RELEASE);
    usleep(100000);
    if (body) puts("the thread has had its turn");
}

/* This handler belongs to no library, and is older than the one that runs their destructors. */
__attribute__((constructor)) static void construct(void) { on_exit(let_it_run, NULL); }
