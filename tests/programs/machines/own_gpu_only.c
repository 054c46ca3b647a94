// A ROCr tool that narrows OpenMP's grants of a GPU's memory to that GPU, as AMD's runtime makes them.
//@ openmp: none
//@ hip: none
//@ link: -lhsa-runtime64
#define _GNU_SOURCE
#include <hsa/hsa_ext_amd.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef __typeof__(&hsa_amd_agents_allow_access) grant;

// The start of ROCr's table, whose header is C++. The slot is the same from ROCr 5.7 on.
struct tables {
    uint32_t header[4];
    void *core;
    struct {
        uint32_t header[4];
        void *earlier[19];
        grant allow_access;
    } *extension;
};

// The highest loads last, and so sees who called ROCr.
const uint32_t HSA_AMD_TOOL_PRIORITY = UINT32_MAX >> 1;

static grant next;

static hsa_status_t narrow(uint32_t count, const hsa_agent_t *agents, const uint32_t *flags, const void *memory) {
    Dl_info caller;
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    hsa_device_type_t owner = HSA_DEVICE_TYPE_CPU;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libomptarget") &&
        hsa_amd_pointer_info(memory, &info, NULL, NULL, NULL) == HSA_STATUS_SUCCESS)
        hsa_agent_get_info(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner);
    if (owner != HSA_DEVICE_TYPE_GPU)
        return next(count, agents, flags, memory);
    puts("a grant is narrowed");
    return next(1, &info.agentOwner, flags, memory);
}

bool OnLoad(struct tables *tables) {
    next = tables->extension->allow_access;
    tables->extension->allow_access = narrow;
    return true;
}
