#include "exercise.h"

#include <stdlib.h>
#include <string.h>

/* Generous, for GCC also packs a construct's other variables into the block. */
enum { MOST_PADDING = 1 << 16 };

static void check_is_device_memory(void *data) {
    hipPointerAttribute_t attributes;
    int current = -1;
    CHECK_HIP(hipGetDevice(&current));
    CHECK_HIP(hipPointerGetAttributes(&attributes, data));
    CHECK_EQ(memory_type(&attributes), hipMemoryTypeDevice);
    CHECK_EQ(attributes.device, current);
    CHECK_EQ(attributes.devicePointer, data);
}

void exercise_device_memory(void *data, size_t size, unsigned seed) {
    unsigned char *expected = (unsigned char *)malloc(size), *seen = (unsigned char *)malloc(size);
    CHECK(expected && seen);

    make_pattern(expected, size, seed + 1);
    CHECK_HIP(hipMemcpy(data, expected, size, hipMemcpyHostToDevice));
    CHECK_HIP(hipMemset((char *)data + size / 4, 0xa5, size / 2));
    CHECK_HIP(hipStreamSynchronize(NULL));
    region_add(data, 1, size, 0);
    CHECK_HIP(hipMemcpy(seen, data, size, hipMemcpyDeviceToHost));
    memset(expected + size / 4, 0xa5, size / 2);
    for (size_t i = 0; i < size; i++)
        expected[i]++;
    CHECK_BYTES(seen, expected, size);
    check_is_device_memory(data);

    make_pattern(expected, size, seed);
    CHECK_HIP(hipMemcpy(data, expected, size, hipMemcpyHostToDevice));
    free(expected);
    free(seen);
}

void check_bounds(void *base, size_t size) {
    char *last = (char *)base + size - 1;
    hipDeviceptr_t reported_base = NULL;
    size_t reported_size = 0;
    CHECK_HIP(hipMemGetAddressRange(&reported_base, &reported_size, last));
    CHECK_EQ(reported_base, base);
    CHECK_EQ(reported_size, size);
    if (checker_is_on())
        return;

    unsigned char before = 0, after = 0;
    copy_from_device(&before, last, 1, 0);
    const unsigned char other[2] = {(unsigned char)~before, 0};
    CHECK_STATUS(hipMemcpy(last, other, 2, hipMemcpyHostToDevice), hipErrorInvalidValue);
    CHECK_STATUS(hipGetLastError(), hipErrorInvalidValue);
    CHECK_HIP(hipStreamSynchronize(NULL));
    copy_from_device(&after, last, 1, 0);
    CHECK_EQ(after, before);
}

void check_enclosed(void *data, size_t size) {
    hipDeviceptr_t base = NULL;
    size_t extent = 0;
    CHECK_HIP(hipMemGetAddressRange(&base, &extent, data));
    CHECK(extent <= size + MOST_PADDING);
    CHECK_LE(base, data);
    CHECK_GE((char *)base + extent, (char *)data + size);
}
