/* Tells how UCX treats a buffer. Right data alone proves little: with a large BAR, the CPU can
 * copy GPU memory that UCX takes for host memory. */
#ifndef MPI_UCX_WITNESS_H
#define MPI_UCX_WITNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* False when UCX keeps a cache of memory types that lacks the range: it is then host memory. */
int ucx_knows_memory(const void *address, size_t size);

/* The bytes that UCX's rocm_ipc transport has copied in this process since the last call. */
int64_t take_rocm_ipc_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
