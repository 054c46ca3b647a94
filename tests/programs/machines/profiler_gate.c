// A ROCr tool that asks Debian's rocprofiler-register what AMD's builds of ROCr ask it before they
// load any tool, and prints what they would decide.
//@ openmp: none
//@ hip: none
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

const uint32_t HSA_AMD_TOOL_PRIORITY = 1;

bool OnLoad(void *table) {
    typedef int (*offer)(const char *, void *, uint32_t, void **, uint64_t, uint64_t *);
    void *library = dlopen("librocprofiler-register.so.0", RTLD_NOW | RTLD_GLOBAL);
    offer offer_table = (offer)dlsym(library, "rocprofiler_register_library_api_table");
    uint64_t handle = 0;
    const bool has_client = offer_table("hsa", NULL, 11800, &table, 1, &handle) == 0;
    const char *gate = getenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS");
    printf("tools are %s\n", !has_client || (gate && atoi(gate)) ? "loaded" : "withheld");
    fflush(stdout);
    return true;
}
