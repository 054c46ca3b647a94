/* The program exports these three ROCr functions, so UCX's calls pass through them. rocm_ipc is the
 * only code in the tests that attaches another process's GPU memory and copies to or from it. */
#define _GNU_SOURCE
#include "ucx_witness.h"

#include <check.h>

#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <ucs/memory/memtype_cache.h>

enum { MOST_ATTACHMENTS = 1024 };

static struct {
    uintptr_t start;
    size_t size;
} attachments[MOST_ATTACHMENTS];
static size_t attachment_count;
static int64_t ipc_bytes;

/* An MPI library may have opened both libraries with RTLD_LOCAL. */
#define FUNCTION_OF(library, name) ((__typeof__(name) *)function_of(library, #name))
#define ROCR(name) FUNCTION_OF("libhsa-runtime64.so.1", name)

static void *function_of(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *function = handle ? dlsym(handle, name) : NULL;
    if (!function)
        FAIL("the process has no %s with %s", library, name);
    return function;
}

static int is_attached(const void *address) {
    for (size_t i = 0; i < attachment_count; i++)
        if ((uintptr_t)address - attachments[i].start < attachments[i].size)
            return 1;
    return 0;
}

hsa_status_t hsa_amd_ipc_memory_attach(const hsa_amd_ipc_memory_t *handle, size_t size,
                                       uint32_t agent_count, const hsa_agent_t *agents,
                                       void **address) {
    const hsa_status_t status =
        ROCR(hsa_amd_ipc_memory_attach)(handle, size, agent_count, agents, address);
    if (status == HSA_STATUS_SUCCESS) {
        CHECK(attachment_count < MOST_ATTACHMENTS);
        attachments[attachment_count].start = (uintptr_t)*address;
        attachments[attachment_count++].size = size;
    }
    return status;
}

hsa_status_t hsa_amd_ipc_memory_detach(void *address) {
    for (size_t i = 0; i < attachment_count; i++)
        if (attachments[i].start == (uintptr_t)address) {
            attachments[i] = attachments[--attachment_count];
            break;
        }
    return ROCR(hsa_amd_ipc_memory_detach)(address);
}

hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t to_agent, const void *from,
                                       hsa_agent_t from_agent, size_t size, uint32_t wait_count,
                                       const hsa_signal_t *waits, hsa_signal_t done) {
    if (is_attached(to) || is_attached(from))
        ipc_bytes += (int64_t)size;
    return ROCR(hsa_amd_memory_async_copy)(to, to_agent, from, from_agent, size, wait_count, waits,
                                           done);
}

int ucx_knows_memory(const void *address, size_t size) {
    ucs_memory_info_t info;
    return FUNCTION_OF("libucs.so.0", ucs_memtype_cache_lookup)(address, size, &info) !=
           UCS_ERR_NO_ELEM;
}

int64_t take_rocm_ipc_bytes(void) {
    const int64_t bytes = ipc_bytes;
    ipc_bytes = 0;
    return bytes;
}
