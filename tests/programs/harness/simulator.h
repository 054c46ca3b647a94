/* The simulated GPU's counters and holds. Needs neither HIP nor OpenMP. */
#ifndef HARNESS_SIMULATOR_H
#define HARNESS_SIMULATOR_H

#include "check.h"

#include <simgpu.h>

#ifdef __cplusplus
extern "C" {
#endif

int on_simulator(void);

/* The address of one of the simulator's functions. Skips the case on a physical GPU. */
void *simulator_function(const char *name);

/* Calls a function that simgpu.h declares: SIMULATOR(simgpu_name)(arguments). */
#define SIMULATOR(function) ((__typeof__(&function))simulator_function(#function))

#ifdef __cplusplus
}
#endif

#endif
