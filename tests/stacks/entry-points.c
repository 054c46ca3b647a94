/* What clang 22 and later call in the GPU's OpenMP runtime, in terms of the runtime of LLVM 21. */

#include <stdint.h>

#define PARALLEL_PARAMETERS                                                                          \
    void *location, int32_t thread, int32_t is_parallel, int32_t threads, int binding, void *outlined, \
        void *wrapper, void **captured, int64_t captured_count

void __kmpc_parallel_51(PARALLEL_PARAMETERS);

void __kmpc_parallel_60(PARALLEL_PARAMETERS, int32_t needs_every_thread) {
    (void)needs_every_thread;
    __kmpc_parallel_51(location, thread, is_parallel, threads, binding, outlined, wrapper, captured, captured_count);
}
