// The other direction: OpenMP works on hipMalloc memory, and the shim leaves that memory alone.
//@ origins: none
//@ without-shim: passes
//@ env: OMPHIP_LOG=debug
//@ stderr-not: adopted
#include <harness.h>

static const size_t size = 1000;

static Bytes read_with_hip(const Buffer &buffer) {
    Bytes bytes(buffer.size);
    CHECK_HIP(hipMemcpy(bytes.data(), buffer.data, bytes.size(), hipMemcpyDeviceToHost));
    return bytes;
}

CASE(in_is_device_ptr) {
    const Buffer native(size, ORIGIN_HIP_MALLOC);
    CHECK_HIP(hipMemset(native.data, 40, size));
    CHECK_HIP(hipDeviceSynchronize());
    region_add(native.data, 2, size, 0);
    CHECK_SAME(read_with_hip(native), Bytes(size, 42));
}

CASE(in_omp_target_memcpy) {
    const Buffer first(size, ORIGIN_HIP_MALLOC), second(size, ORIGIN_HIP_MALLOC);
    const Bytes expected = pattern(size);
    copy_to_device(first.data, expected.data(), size, 0);
    CHECK_EQ(omp_target_memcpy(second.data, first.data, size, 0, 0, 0, 0), 0);
    CHECK_SAME(read_with_hip(second), expected);
    CHECK_SAME(second.read(), expected);
}

CASE(in_omp_target_associate_ptr) {
    const Buffer native(size, ORIGIN_HIP_MALLOC);
    Bytes expected = pattern(size);
    unsigned char *host = expected.data();
    CHECK_EQ(omp_target_associate_ptr(host, native.data, size, 0, 0), 0);
    CHECK_EQ(omp_get_mapped_ptr(host, 0), native.data);
#pragma omp target update to(host[0 : size])
    ON_DEVICE(map(tofrom : host[0 : size]), host[7] ^= 0xff);
    CHECK_EQ(omp_target_disassociate_ptr(host, 0), 0);
    expected[7] ^= 0xff;
    CHECK_SAME(read_with_hip(native), expected);
}
