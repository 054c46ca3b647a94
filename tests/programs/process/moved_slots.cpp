// A ROCr tool that runs before the shim, and leaves it a table that a later ROCr could have: of the
// same version, but larger, and with a new slot in the middle.
//@ openmp: none
//@ hip: none
//@ flags: -DAMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
__attribute__((visibility("protected"))) uint32_t HSA_AMD_TOOL_PRIORITY = 1;
}

namespace {

struct {
    ApiTableVersion version;
    void *slots[sizeof(AmdExtTable) / sizeof(void *)];
} moved, as_offered;

__attribute__((destructor)) void compare() {
    std::puts(std::memcmp(&moved, &as_offered, sizeof moved) == 0 ? "untouched" : "hooked");
}

} // namespace

// ROCr's own functions go on using the real table, whose address they have.
extern "C" __attribute__((visibility("protected"))) bool OnLoad(HsaApiTable *tables, uint64_t, uint64_t, const char *const *) {
    const AmdExtTable &real = *tables->amd_ext_;
    moved.version = real.version;
    moved.version.minor_id += sizeof(void *);
    std::memcpy(&moved.slots[1], &real.version + 1, sizeof real - sizeof real.version);
    as_offered = moved;
    tables->amd_ext_ = reinterpret_cast<AmdExtTable *>(&moved);
    return true;
}
