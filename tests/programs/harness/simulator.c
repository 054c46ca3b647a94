#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "simulator.h"

#include <dlfcn.h>
#include <stdlib.h>

/* The runner sets this wherever it preloads the simulator. */
int on_simulator(void) { return getenv("SIMGPU_COUNT") != NULL; }

void *simulator_function(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    if (function)
        return function;
    if (on_simulator())
        FAIL("the simulator has no function %s", name);
    SKIP("needs the simulator");
}
