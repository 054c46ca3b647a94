// HIP's answers about OpenMP memory are exactly its answers about its own.
#include <harness.h>

static const size_t size = 12345;

//@ without-shim[hip<5.5]: refused
CASE(attributes) {
    const Buffer buffer(size), native(size, ORIGIN_HIP_MALLOC);
    for (const size_t offset : {size_t{0}, size_t{4097}, size - 1}) {
        hipPointerAttribute_t actual, expected;
        CHECK_HIP(hipPointerGetAttributes(&actual, buffer.data + offset));
        CHECK_HIP(hipPointerGetAttributes(&expected, native.data + offset));
        CHECK_EQ(memory_type(&expected), hipMemoryTypeDevice);
        CHECK_EQ(expected.devicePointer, native.data + offset);

        CHECK_EQ(memory_type(&actual), memory_type(&expected));
        CHECK_EQ(actual.device, expected.device);
        CHECK_EQ(actual.devicePointer, buffer.data + offset);
        CHECK_EQ(actual.hostPointer, expected.hostPointer);
        CHECK_EQ(actual.isManaged, expected.isManaged);
        CHECK_EQ(actual.allocationFlags, expected.allocationFlags);
    }
}

//@ without-shim[hip<5.5]: refused
//@ without-shim[hip>=5.5]: wrong
CASE(address_range) {
    const Buffer buffer(size);
    for (const size_t offset : {size_t{0}, size_t{4097}, size - 1}) {
        hipDeviceptr_t base = nullptr;
        size_t extent = 0;
        CHECK_HIP(hipMemGetAddressRange(&base, &extent, buffer.data + offset));
        CHECK_EQ(base, buffer.base);
        CHECK_EQ(extent, buffer.block_size);
    }
}

//@ without-shim[hip<5.5]: refused
//@ without-shim[hip>=5.5]: wrong
CASE(block_size) {
    const Buffer buffer(size);
    size_t extent = 0;
    CHECK_HIP(hipMemPtrGetInfo(buffer.data, &extent));
    CHECK_EQ(extent, buffer.block_size);
}
