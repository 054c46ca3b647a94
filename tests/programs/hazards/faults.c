/* Failures and mistakes end in HIP's own result or in one message. */
#include "steps.h"

/* HIP refuses to allocate more than a share of VRAM at once, so it makes no record either. */
//@ env: GPU_SINGLE_ALLOC_PERCENT=10 GPU_MAX_ALLOC_PERCENT=10
//@ vram-mib: 512
//@ stderr-once: omphip: cannot adopt
//@ only: clang
CASE(a_failed_adoption_is_told_once_and_harms_nothing) {
    void *native = NULL;
    CHECK_STATUS(hipMalloc(&native, 100 * MIB), hipErrorOutOfMemory);
    (void)hipGetLastError();
    for (int round = 0; round < 2; round++) {
        struct buffer refused = new_buffer(100 * MIB);
        store(&refused, 3);
        hipPointerAttribute_t attributes;
        for (int call = 0; call < 2; call++) {
            const hipError_t status = hipPointerGetAttributes(&attributes, refused.data);
            CHECK_STATUS(status, HIP_AT_LEAST(5, 5) ? hipSuccess : hipErrorInvalidValue);
            CHECK_STATUS(hipGetLastError(), status);
        }
        check_holds(&refused, 3);
        const uint64_t before = vram_in_use();
        buffer_free(&refused);
        CHECK_LE(vram_in_use(), before - 100 * MIB);
    }
    struct buffer small = used_block(UNCACHED);
    buffer_free(&small);
}

//@ vram-mib: 256
//@ only: clang
CASE(with_no_vram_left_first_use_works_and_allocations_fail) {
    warm_up(0);
    struct buffer unused = new_buffer(UNCACHED), parked = used_block(4 * MIB);
    buffer_free(&parked);

    static void *blocks[1024];
    size_t count = 0, taken = 0;
    for (size_t size = 64 * MIB; size >= 4096; size /= 4) {
        while (hipMalloc(&blocks[count], size) == hipSuccess) {
            CHECK_LE(++count, COUNT(blocks) - 1);
            taken += size;
        }
        CHECK_STATUS(hipGetLastError(), hipErrorOutOfMemory);
    }
    CHECK_GE(vram_in_use(), 255 * MIB);
    use(&unused, 6);
    CHECK_EQ(omp_target_alloc(4 * MIB, 0), NULL);

    while (count > 0)
        CHECK_HIP(hipFree(blocks[--count]));
    struct buffer again = used_block(taken / 2);
    buffer_free(&again);
    buffer_free(&unused);
}

static void try_sizes_that_overflow(const struct buffer *buffer, hipError_t statuses[4]) {
    unsigned char *const data = buffer->data;
    store(buffer, 8);
    statuses[0] = hipMemset(data, 0, SIZE_MAX);
    statuses[1] = hipMemsetD32(data, 0, SIZE_MAX / 4);
    statuses[2] = hipMemset2D(data, SIZE_MAX / 2, 0, SIZE_MAX / 2, 3);
    statuses[3] = hipMemcpy(data, data + TOUCHED, SIZE_MAX / 2, hipMemcpyDeviceToDevice);
    check_holds(buffer, 8);
}

//@ misuse
//@ only: clang
CASE(sizes_that_overflow_get_hips_own_answer) {
    struct buffer native = buffer_allocate(UNCACHED, ORIGIN_HIP_MALLOC, 0);
    struct buffer block = new_buffer(UNCACHED);
    hipError_t expected[4], actual[4];
    try_sizes_that_overflow(&native, expected);
    try_sizes_that_overflow(&block, actual);
    for (size_t i = 0; i < COUNT(expected); i++) {
        CHECK_NE(expected[i], hipSuccess);
        CHECK_STATUS(actual[i], expected[i]);
    }
    use(&block, 9);
    buffer_free(&block);
    buffer_free(&native);
}

/* Whatever HIP is asked to free, the block is OpenMP's to free, once. */
//@ misuse
CASE(frees_through_hip_are_harmless_however_many) {
    warm_up(0);
    struct buffer block = used_block(8 * MIB);
    void *const address = block.data;
    const uint64_t with_block = vram_in_use();
    CHECK_STATUS(hipFree(address), FREE_OF_OPENMPS);
    CHECK_STATUS(hipFree(address), FREE_OF_OPENMPS);
    check_holds(&block, 0x11);

    buffer_free(&block);
    (void)hipFree(address);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_LE(vram_in_use(), with_block - 7 * MIB);
    CHECK_STATUS(hipFree(address), hipErrorInvalidValue);

    block = used_block(8 * MIB);
    buffer_free(&block);
}
