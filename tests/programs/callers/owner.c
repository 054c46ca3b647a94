/* A shared library that holds all of a program's offload code, and knows nothing of HIP. */
//@ hip: none
#include "owner.h"

#include <regions.h>

void *owner_allocate(size_t size) {
    CHECK_GE(omp_get_num_devices(), 1);
    return omp_target_alloc(size, 0);
}

void owner_free(void *device) { omp_target_free(device, 0); }

void owner_increment(void *device, size_t size) { region_add(device, 1, size, 0); }
