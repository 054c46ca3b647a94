// Host memory that OpenMP allocates for the GPU, and host memory that both runtimes pin.
//@ bars: small large
#include <harness.h>

#include <cstdlib>
#include <cstring>

// Above the sizes that LLVM caches, and that HIP and LLVM stage rather than pin.
static const size_t size = 1 << 16, pinned_size = 3 << 20;

#ifdef __clang__
extern "C" {
void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_host(void *pointer, int device);
void llvm_omp_target_free_shared(void *pointer, int device);
}

static void check_is_like_hip_host_memory(unsigned char *bytes) {
    void *native = nullptr;
    CHECK_HIP(hipHostMalloc(&native, size, hipHostMallocDefault));
    hipPointerAttribute_t actual, expected;
    CHECK_HIP(hipPointerGetAttributes(&actual, bytes + 100));
    CHECK_HIP(hipPointerGetAttributes(&expected, native));
    CHECK_EQ(memory_type(&expected), hipMemoryTypeHost);
    CHECK_EQ(memory_type(&actual), hipMemoryTypeHost);
    CHECK_EQ(actual.hostPointer, bytes + 100);
    CHECK_EQ(actual.isManaged, expected.isManaged);
    CHECK_HIP(hipHostFree(native));

    void *on_device = nullptr;
    CHECK_HIP(hipHostGetDevicePointer(&on_device, bytes, 0));
    CHECK_EQ(on_device, bytes);
    size_t extent = 0;
    CHECK_HIP(hipMemPtrGetInfo(bytes, &extent));
    CHECK_EQ(extent, size);
}

// The CPU, an OpenMP kernel and HIP each write it, and each sees what the others wrote.
static void exercise_host_memory(void *memory) {
    auto *bytes = static_cast<unsigned char *>(memory);
    CHECK(bytes != nullptr);
    Bytes expected = pattern(size);
    std::memcpy(bytes, expected.data(), size);
    check_is_like_hip_host_memory(bytes);

    CHECK_HIP(hipMemset(bytes + 10, 7, 100));
    region_add(bytes + 60, 1, 50, 0);
    std::memset(&expected[10], 7, 50);
    std::memset(&expected[60], 8, 50);
    CHECK_BYTES(bytes, expected.data(), size);

    const Buffer device(size);
    CHECK_HIP(hipMemcpyAsync(device.data, bytes, size, hipMemcpyHostToDevice, nullptr));
    CHECK_HIP(hipMemsetAsync(bytes, 0, size, nullptr));
    CHECK_HIP(hipMemcpyAsync(bytes, device.data, size, hipMemcpyDeviceToHost, nullptr));
    CHECK_HIP(hipStreamSynchronize(nullptr));
    CHECK_SAME(device.read(), expected);
    CHECK_BYTES(bytes, expected.data(), size);
}

//@ compilers: clang
//@ without-shim[large]: fails
CASE(llvm_host) {
    void *memory = llvm_omp_target_alloc_host(size, 0);
    exercise_host_memory(memory);
    llvm_omp_target_free_host(memory, 0);
}

//@ compilers: clang
//@ without-shim[large]: fails
CASE(llvm_shared) {
    void *memory = llvm_omp_target_alloc_shared(size, 0);
    exercise_host_memory(memory);
    llvm_omp_target_free_shared(memory, 0);
}

//@ compilers: clang
CASE(host_and_shared_allocators) {
    for (const auto allocator : {llvm_omp_target_host_mem_alloc, llvm_omp_target_shared_mem_alloc}) {
        void *memory = omp_alloc(size, allocator);
        exercise_host_memory(memory);
        omp_free(memory, allocator);
    }
}
#endif

// Both runtimes copy between this host memory and the GPU, in turn.
static void copy_with_both_runtimes(unsigned char *host, unsigned seed) {
    const Bytes expected = pattern(pinned_size, seed);
    const Buffer native(pinned_size, ORIGIN_HIP_MALLOC);
    std::memcpy(host, expected.data(), pinned_size);
#pragma omp target data map(tofrom : host[0 : pinned_size])
    {
        CHECK_HIP(hipMemcpyAsync(native.data, host, pinned_size, hipMemcpyHostToDevice, nullptr));
        CHECK_HIP(hipStreamSynchronize(nullptr));
        std::memset(host, 0, pinned_size);
    }
    CHECK_BYTES(host, expected.data(), pinned_size);

    std::memset(host, 0, pinned_size);
    CHECK_HIP(hipMemcpyAsync(host, native.data, pinned_size, hipMemcpyDeviceToHost, nullptr));
    CHECK_HIP(hipStreamSynchronize(nullptr));
    CHECK_BYTES(host, expected.data(), pinned_size);
}

// LLVM locks mapped host memory itself when it is asked to.
//@ bars: small
//@ variant: plain
//@ variant[clang]: locked LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS=on
//@ without-shim[hip6.4]: passes
CASE(pinned_by_both_runtimes) {
    void *allocated = nullptr;
    CHECK_HIP(hipHostMalloc(&allocated, pinned_size, hipHostMallocDefault));
    copy_with_both_runtimes(static_cast<unsigned char *>(allocated), 1);
    CHECK_HIP(hipHostFree(allocated));

    auto *registered = static_cast<unsigned char *>(std::aligned_alloc(4096, pinned_size));
    CHECK_HIP(hipHostRegister(registered, pinned_size, hipHostRegisterDefault));
    copy_with_both_runtimes(registered, 2);
    CHECK_HIP(hipHostUnregister(registered));
    copy_with_both_runtimes(registered, 3);
    std::free(registered);
}
