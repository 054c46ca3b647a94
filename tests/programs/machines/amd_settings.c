// LLVM's runtime as AMD builds it: it caches freed blocks of up to 3 GiB, and lets only a block's
// own GPU reach it.
//@ needs: simulator
//@ only: hip>=6
//@ env: LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=3221225472
//@ preload: shim own_gpu_only.c
//@ gpus: 2
//@ vram-mib: 2048
//@ stdout: a grant is narrowed
//@ stderr-not: rror
#include <harness.h>

#include <stdlib.h>

static const size_t MOST = (size_t)1200 << 20;

static void check_hip_gets_it(int device) {
    void *block = NULL;
    CHECK_HIP(hipSetDevice(device));
    CHECK_HIP(hipMalloc(&block, MOST));
    CHECK_HIP(hipGetLastError());
    CHECK_HIP(hipMemset(block, 1, 64));
    CHECK_HIP(hipFree(block));
}

//@ stderr-not: failed
CASE(hip_malloc_gets_cached_blocks) {
    for (int device = 0; device < 2; device++) {
        struct buffer kept = buffer_allocate(64, ORIGIN_TARGET_ALLOC, device);
        region_fill(kept.data, 7, 64, device);
        for (int is_adopted = 0; is_adopted < 2; is_adopted++) {
            struct buffer freed = buffer_allocate(MOST, ORIGIN_TARGET_ALLOC, device);
            CHECK_HIP(hipSetDevice(device));
            if (is_adopted)
                CHECK_HIP(hipMemset(freed.data, 0, 64));
            buffer_free(&freed);
            check_hip_gets_it(device);
        }
        unsigned char bytes[64];
        buffer_read(&kept, 0, bytes, 64);
        CHECK_FILLED(bytes, 7, 64);
        buffer_free(&kept);
    }
}

//@ without-shim: refused
//@ stderr-not: failed
CASE(hip_malloc_gets_the_memory_of_an_ended_map) {
    char *host = malloc(MOST);
#pragma omp target data map(alloc : host[0 : MOST])
    {}
    free(host);
    check_hip_gets_it(0);
}

//@ variant: cache LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=3221225472
//@ variant: no_cache LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0
CASE(a_live_block_is_not_given_away) {
    struct buffer live = buffer_allocate(MOST, ORIGIN_TARGET_ALLOC, 0);
    void *block = NULL;
    CHECK_STATUS(hipMalloc(&block, MOST), hipErrorOutOfMemory);
    CHECK_STATUS(hipGetLastError(), hipErrorOutOfMemory);
    region_fill(live.data, 1, 64, 0);
    buffer_free(&live);
}

CASE(hip_copies_between_the_gpus) {
    struct buffer from = buffer_allocate(2 << 20, ORIGIN_TARGET_ALLOC, 0);
    struct buffer to = buffer_allocate(2 << 20, ORIGIN_TARGET_ALLOC, 1);
    unsigned char bytes[256];
    region_fill(from.data, 7, sizeof bytes, 0);
    CHECK_HIP(hipMemcpyPeer(to.data, 1, from.data, 0, sizeof bytes));
    region_read(bytes, to.data, sizeof bytes, 1);
    CHECK_FILLED(bytes, 7, sizeof bytes);
    buffer_free(&from);
    buffer_free(&to);
}
