/* OpenMP regions that fail the case unless they ran on the GPU. Needs OpenMP, but not HIP. */
#ifndef HARNESS_REGIONS_H
#define HARNESS_REGIONS_H

#include "check.h"

#include <omp.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `bytes`, `from` and `to` are device pointers, and `device` is an OpenMP device number. */
void region_fill(void *bytes, int value, size_t size, int device);
void region_add(void *bytes, int value, size_t size, int device);
void region_copy(void *to, const void *from, size_t size, int device);

/* A kernel reads device memory into a mapped array, which is then copied to `host`. */
void region_read(void *host, const void *from, size_t size, int device);

/* `omp_target_memcpy` between the host and a device, checked. No kernel of ours runs. */
void copy_to_device(void *to, const void *host, size_t size, int device);
void copy_from_device(void *host, const void *from, size_t size, int device);

/* Runs the statements in a target region of one thread, on the default device:
 *     ON_DEVICE(is_device_ptr(p) map(from : sum), sum = p[0] + p[1]);
 * The clauses may be empty. Commas in them must be inside brackets. */
#define ON_DEVICE(clauses, ...)                                                                    \
    do {                                                                                           \
        int on_host_ = 1;                                                                          \
        HARNESS_PRAGMA(omp target map(tofrom : on_host_) clauses) {                                \
            on_host_ = omp_is_initial_device();                                                    \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        if (on_host_)                                                                              \
            FAIL("the target region ran on the host");                                             \
    } while (0)

#define HARNESS_PRAGMA(...) _Pragma(#__VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif
