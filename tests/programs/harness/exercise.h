/* The main job in one call, for tests of where memory comes from and of who calls HIP. */
#ifndef HARNESS_EXERCISE_H
#define HARNESS_EXERCISE_H

#include "buffer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* HIP calls this device memory of its current device, and fills it and copies to and from it. An
 * OpenMP kernel on device 0 works on it in between. It is left holding `make_pattern(seed)`. */
void exercise_device_memory(void *data, size_t size, unsigned seed);

/* HIP knows exactly these bounds, and refuses a copy that passes them with nothing written. The
 * copy is left out under the checker. */
void check_bounds(void *base, size_t size);

/* HIP's block holds these bytes and at most a runtime's padding, not all of the address space. */
void check_enclosed(void *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
