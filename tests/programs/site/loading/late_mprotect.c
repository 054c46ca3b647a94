/* Wraps mprotect as GPU emulators do, and cannot forward it until its constructor has run. */
//@ shared
//@ openmp: none
//@ hip: none
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <sys/mman.h>

static int (*real)(void *, size_t, int);

__attribute__((constructor)) static void find_real(void) { real = dlsym(RTLD_NEXT, "mprotect"); }

int mprotect(void *start, size_t size, int access) { return real(start, size, access); }
