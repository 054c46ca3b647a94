/* Wraps hipMemset as a tracing tool does. */
//@ shared
//@ openmp: none
//@ hip: none
//@ flags: -D_GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

int counted_fills;

int hipMemset(void *block, int value, size_t size) {
    int (*next)(void *, int, size_t) = dlsym(RTLD_NEXT, "hipMemset");
    counted_fills++;
    return next(block, value, size);
}
