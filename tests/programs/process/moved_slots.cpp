// A ROCr tool that runs before the shim, and leaves it a table that a later ROCr could have: of the
// same version, but larger, and with a new slot in the middle.
//@ openmp: none
//@ hip: none
//@ flags: -DAMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

extern "C" {
__attribute__((visibility("protected"))) uint32_t HSA_AMD_TOOL_PRIORITY = 1;
}

namespace {

struct {
    ApiTableVersion version;
    void *slots[sizeof(AmdExtTable) / sizeof(void *)];
} moved, as_offered;

decltype(hsa_iterate_agents) *next_iterate;

// The runtimes' first call, after every tool has been loaded. They need the real layout.
hsa_status_t iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data) {
    static const bool is_restored = [] {
        std::puts(std::memcmp(&moved, &as_offered, sizeof moved) == 0 ? "untouched" : "hooked");
        return std::memmove(&moved.slots[0], &moved.slots[1], sizeof moved.slots - sizeof(void *));
    }();
    return is_restored ? next_iterate(visit, data) : HSA_STATUS_ERROR;
}

} // namespace

extern "C" __attribute__((visibility("protected"))) bool OnLoad(HsaApiTable *tables, uint64_t, uint64_t, const char *const *) {
    const AmdExtTable &real = *tables->amd_ext_;
    moved.version = real.version;
    moved.version.minor_id += sizeof(void *);
    std::memcpy(&moved.slots[1], &real.version + 1, sizeof real - sizeof real.version);
    as_offered = moved;
    tables->amd_ext_ = reinterpret_cast<AmdExtTable *>(&moved);
    next_iterate = std::exchange(tables->core_->hsa_iterate_agents_fn, iterate_agents);
    return true;
}
