/* Both calls are compiled into jumps, so that a wrapper sees no return address in this library. */
#include <stddef.h>

void *omp_target_alloc(size_t size, int device);
int hipMemset(void *pointer, int value, size_t size);

void *ask_openmp(void) { return omp_target_alloc(1, 0); }
int ask_hip(void) { return hipMemset(NULL, 0, 0); }
