// The simulated APU: an integrated GPU that, with XNACK on, reaches the program's own memory.
//@ bars: apu
//@ only: hip>=6
#include <harness.h>

#include <stdlib.h>
#include <sys/mman.h>

static int attribute(hipDeviceAttribute_t which) {
    int value = -1;
    CHECK_HIP(hipDeviceGetAttribute(&value, which, 0));
    return value;
}

//@ bars: large apu
//@ variant: xnack HSA_XNACK=1
//@ variant: no_xnack HSA_XNACK=0
//@ only: apu|xnack
CASE(maps_are_zero_copy_only_on_an_apu_with_xnack) {
    const bool apu = getenv("SIMGPU_APU"), zero_copy = apu && *getenv("HSA_XNACK") == '1';
    CHECK_EQ(attribute(hipDeviceAttributeIntegrated), apu);
    CHECK_EQ(attribute(hipDeviceAttributePageableMemoryAccess), zero_copy);
    constexpr size_t SIZE = 10000;
    Bytes host(SIZE, 1);
    unsigned char *bytes = host.data();
#pragma omp target data map(tofrom : bytes[0 : SIZE]) use_device_ptr(bytes)
    {
        CHECK_EQ(bytes == host.data(), zero_copy);
        region_add(bytes, 2, SIZE, 0);
        CHECK_FILLED(host.data(), zero_copy ? 3 : 1, SIZE);
    }
    CHECK_FILLED(host.data(), 3, SIZE);
}

CASE(kernels_reach_the_stack_statics_and_untouched_pages) {
    static const unsigned char constant[4] = {1, 2, 3, 4};
    unsigned char local[4] = {};
    region_copy(local, constant, sizeof local, 0);
    CHECK_BYTES(local, constant, sizeof local);
    constexpr size_t SIZE = 3 * 4096;
    void *fresh = mmap(nullptr, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    region_fill(fresh, 7, SIZE, 0);
    CHECK_FILLED(fresh, 7, SIZE);
}

//@ status: 134
//@ stderr: simgpu: GPU 0: GPU memory fault: write to
//@ stderr: access fault by GPU
//@ misuse
CASE(a_kernel_faults_where_the_cpu_would) {
    region_fill(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 7, 1, 0);
}
