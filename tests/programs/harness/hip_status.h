/* Checks of HIP's statuses, and HIP's version. Needs HIP, but not OpenMP. */
#ifndef HARNESS_HIP_STATUS_H
#define HARNESS_HIP_STATUS_H

#include "check.h"

#include <hip/hip_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A program is built on the stack that runs it, so this serves in `#if` and in `if`. */
#define HIP_AT_LEAST(major, minor)                                                                 \
    (HIP_VERSION_MAJOR > (major) || (HIP_VERSION_MAJOR == (major) && HIP_VERSION_MINOR >= (minor)))

/* What hipFree gives for OpenMP's memory, with omphip or without. */
#define FREE_OF_OPENMPS (HIP_AT_LEAST(5, 5) ? hipSuccess : hipErrorInvalidValue)

/* The call succeeds. Otherwise the case ends as "refused". */
#define CHECK_HIP(...) check_status(__VA_ARGS__, hipSuccess, #__VA_ARGS__, __FILE__, __LINE__)

/* The call returns exactly this status. */
#define CHECK_STATUS(call, expected) check_status(call, expected, #call, __FILE__, __LINE__)

void check_status(hipError_t actual, hipError_t expected, const char *what, const char *file,
                  int line);

/* The member that HIP 6 renamed. */
static inline int memory_type(const hipPointerAttribute_t *attributes) {
#if HIP_VERSION_MAJOR == 5
    return (int)attributes->memoryType;
#else
    return (int)attributes->type;
#endif
}

#ifdef __cplusplus
}
#endif

#endif
