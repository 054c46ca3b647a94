/* Wraps hipFree as MPICH does, to hear of memory whose IPC handles it has cached. */
//@ openmp: none
//@ hip: none
//@ flags: -D_GNU_SOURCE
#include "neighbour.h"

#include <dlfcn.h>

struct neighbour_counts neighbour_counts;

int hipFree(void *pointer) {
    int (*next)(void *) = dlsym(RTLD_NEXT, "hipFree");
    neighbour_counts.frees += pointer != 0;
    return next(pointer);
}
