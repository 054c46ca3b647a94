/* Wrong pointers among the arguments of kernels. The kernels leave them alone, and so survive.
 * For most kinds of memory that is no mistake, and those twins are not marked. */

#include "twins.h"

#include <stdlib.h>

static char host[LARGE];

MISTAKE(kernel_gets_the_host_copy) {
#pragma omp target enter data map(alloc : host[0 : 20000]) /* allocated */
    const char *given = mended ? omp_get_mapped_ptr(host, 0) : host;
    LAUNCH(writer, stream, given + 8, nothing); /* called: host-address */
    CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target exit data map(delete : host[0 : 20000])
}

MISTAKE(kernel_gets_pageable_memory) {
    char *pageable = aligned_alloc(4096, 4096), *pinned;
    CHECK_HIP(hipHostMalloc((void **)&pinned, SMALL, 0));
    LAUNCH(reader, stream, pinned, 1);
    LAUNCH(reader, stream, NULL, nothing);
    LAUNCH(writer, stream, mended ? pinned : pageable, nothing);
    CHECK_HIP(hipHostFree(pinned));
    free(pageable);
}

MISTAKE(kernel_gets_memory_that_is_no_longer_registered) {
    char *pageable = aligned_alloc(4096, 4096), *registered;
    CHECK_HIP(hipHostRegister(pageable, 4096, 0));
    CHECK_HIP(hipHostGetDevicePointer((void **)&registered, pageable, 0));
    if (!mended) CHECK_HIP(hipHostUnregister(pageable));
    LAUNCH(writer, stream, mended ? registered : pageable, nothing);
    if (mended) CHECK_HIP(hipHostUnregister(pageable));
    free(pageable);
}

MISTAKE(region_gets_the_host_copy) {
#pragma omp target enter data map(alloc : host[0 : 30000]) /* allocated */
    REGION(mended ? omp_get_mapped_ptr(host, 0) : host, nothing); /* called: host-address */
#pragma omp target exit data map(delete : host[0 : 30000])
}

MISTAKE(clang_region_lacks_a_map) {
    char *pageable = malloc(SMALL);
    const int bytes = nothing;
#pragma omp target data map(alloc : pageable[0 : SMALL]) if (mended)
#pragma omp target
    for (int i = 0; i < bytes; i++)
        pageable[i] = 2;
    free(pageable);
}

MISTAKE(kernel_and_region_get_a_freed_block) {
    char *freed = omp_target_alloc(LARGE, 0);
    omp_target_free(freed, 0);
    LAUNCH(writer, stream, freed, nothing);
    REGION(freed, nothing);
}

MISTAKE(clang_kernel_writes_a_small_map_that_has_ended) {
#pragma omp target enter data map(alloc : host[0 : 999]) /* allocated */
    char *copy = omp_get_mapped_ptr(host, 0);
#pragma omp target exit data map(delete : host[0 : 999]) if (!mended) /* freed */
    LAUNCH(writer, stream, copy, 8); /* called: use-after-free */
    CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target exit data map(delete : host[0 : 999])
}

MISTAKE(clang_graph_outlives_a_small_block) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    char *gone = omp_target_alloc(333, 0); /* allocated */
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    CHECK_HIP(hipMemsetAsync(gone, 1, 333, stream));
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    if (!mended) omp_target_free(gone, 0);         /* freed */
    CHECK_HIP(hipGraphLaunch(executable, stream)); /* called: use-after-free */
    CHECK_HIP(hipStreamSynchronize(stream));
    if (mended) omp_target_free(gone, 0);
}

/* The first blocks of a site have unmapped pages between them. */
MISTAKE(range_ends_where_a_freed_block_starts) {
    enum { PAGE = 4096, COUNT = 80 };
    char *pages[COUNT];
    int pairs = 0;
    for (int i = 0; i < COUNT; i++)
        CHECK_HIP(hipMalloc((void **)&pages[i], PAGE));
    for (int i = 1; i < COUNT; i += 2) {
        CHECK_HIP(hipFree(pages[i]));
        pairs += pages[i - 1] + PAGE == pages[i];
        launch_on_range(pages[i - 1], pages[i - 1] + PAGE, stream);
        CHECK_HIP(hipFree(pages[i - 1]));
    }
    CHECK(pairs > 0);
}

/* LLVM gives the kernel the address that section[0] would have, which is the freed block's. */
MISTAKE(section_starts_after_a_freed_block) {
    enum { BLOCKS = 16 };
    char *blocks[BLOCKS], *lower = NULL, *upper = NULL;
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = omp_target_alloc(65536, 0);
        if (i > 0 && labs(blocks[i] - blocks[i - 1]) + 64 <= LARGE) {
            lower = blocks[i - (blocks[i] > blocks[i - 1])];
            upper = blocks[i - (blocks[i] < blocks[i - 1])];
        }
    }
    CHECK(lower != NULL);
    char *section = host;
    const long start = upper - lower;
    omp_target_free(lower, 0);
    CHECK_EQ(omp_target_associate_ptr(section + start, upper, 64, 0, 0), 0);
#pragma omp target map(alloc : section[start : 64])
    section[start] = 1;
    CHECK_EQ(omp_target_disassociate_ptr(section + start, 0), 0);
    for (int i = 0; i < BLOCKS; i++)
        if (blocks[i] != lower) omp_target_free(blocks[i], 0);
}

/* These need two GPUs. Through ROCr 6.4, GCC serves its second GPU from host memory. */

MISTAKE(clang_has_two_gpus_and_no_hip_set_device) {
    char *far = omp_target_alloc(SMALL, 1); /* allocated */
    if (mended) CHECK_HIP(hipSetDevice(1));
    LAUNCH(writer, NULL, far, nothing); /* called: wrong-device */
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipSetDevice(0));
    omp_target_free(far, 1);
}

MISTAKE(clang_has_two_gpus_and_no_device_clause) {
    char *far = omp_target_alloc(SMALL, 1);       /* allocated */
    REGION(far, nothing, device(mended ? 1 : 0)); /* called: wrong-device */
    omp_target_free(far, 1);
}

MISTAKE(two_gpus_and_no_peer_access) {
    void *far;
    char *openmps = omp_target_alloc(SMALL, 1);
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipMalloc(&far, LARGE)); /* allocated */
    CHECK_HIP(hipSetDevice(0));
    if (mended) {
        CHECK_HIP(hipDeviceEnablePeerAccess(1, 0));
        LAUNCH(writer, NULL, openmps, nothing);
    }
    LAUNCH(writer, NULL, far, nothing); /* called: wrong-device */
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipFree(far));
    omp_target_free(openmps, 1);
}
