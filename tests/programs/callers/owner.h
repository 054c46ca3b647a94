#pragma once

#include <stddef.h>

/* Device memory from omp_target_alloc. */
void *owner_allocate(size_t size);
void owner_free(void *device);

/* An OpenMP kernel adds 1 to each byte. */
void owner_increment(void *device, size_t size);
