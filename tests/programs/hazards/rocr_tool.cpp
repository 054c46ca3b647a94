// A ROCr tool that hooks the slots that the shim hooks, and counts what passes through them.
//@ openmp: none
//@ hip: none
//@ flags: -DAMD_INTERNAL_BUILD
#include "neighbour.h"

#include <hsa/hsa_api_trace.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

struct neighbour_counts neighbour_counts;

// Protected, or the constructor would write to the shim's variable of this name.
extern "C" {
__attribute__((visibility("protected"))) uint32_t HSA_AMD_TOOL_PRIORITY;
}

namespace {

AmdExtTable next_extension;
CoreApiTable next_core;

// Counting afterwards keeps the hook's frame between the caller and the next tool.
template <auto &table, auto slot, long neighbour_counts::*counter, class... Arguments>
hsa_status_t counted(Arguments... arguments) {
    const hsa_status_t status = (table.*slot)(arguments...);
    __atomic_add_fetch(&(neighbour_counts.*counter), status == HSA_STATUS_SUCCESS, __ATOMIC_RELAXED);
    return status;
}

// ROCr 5.2 knows no priorities: it loads the tools that a variable names, in that order.
__attribute__((constructor)) void announce() {
    HSA_AMD_TOOL_PRIORITY = strtoul(getenv("TOOL_PRIORITY"), nullptr, 10);
    Dl_info self;
    if (getenv("TOOL_NAMES_ITSELF") && dladdr(&next_core, &self)) {
        const char *earlier = getenv("HSA_TOOLS_LIB");
        char list[8192];
        snprintf(list, sizeof list, "%s%s\"%s\"", earlier ? earlier : "", earlier ? " " : "",
                 self.dli_fname);
        setenv("HSA_TOOLS_LIB", list, 1);
    }
}

} // namespace

extern "C" bool OnLoad(HsaApiTable *tables, uint64_t, uint64_t, const char *const *) {
    constexpr auto allocations = &neighbour_counts::allocations, frees = &neighbour_counts::frees;
    AmdExtTable &extension = *tables->amd_ext_;
    CoreApiTable &core = *tables->core_;
    next_extension = extension;
    next_core = core;
    extension.hsa_amd_memory_pool_allocate_fn =
        counted<next_extension, &AmdExtTable::hsa_amd_memory_pool_allocate_fn, allocations>;
    extension.hsa_amd_memory_pool_free_fn =
        counted<next_extension, &AmdExtTable::hsa_amd_memory_pool_free_fn, frees>;
    core.hsa_memory_allocate_fn = counted<next_core, &CoreApiTable::hsa_memory_allocate_fn, allocations>;
    core.hsa_memory_free_fn = counted<next_core, &CoreApiTable::hsa_memory_free_fn, frees>;
    return true;
}
