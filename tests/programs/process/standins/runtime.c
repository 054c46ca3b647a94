/* Stands for a runtime in tests of the loader's binding alone: each call says which copy it met. */
#include <stddef.h>

void *omp_target_alloc(size_t size, int device) {
    (void)size, (void)device;
    return (void *)COPY;
}

int hipMemset(void *pointer, int value, size_t size) {
    (void)pointer, (void)value, (void)size;
    return COPY;
}
