/* The checker's device numbers are the runtime's, and its checks cost no VRAM. */

// With offload code for the host too, LLVM numbers four host devices before the first GPU.
//@ openmp: host
//@ flags: -fopenmp-targets=x86_64-pc-linux-gnu,amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx906
//@ flags: --rocm-device-lib-path=/usr/lib/llvm-21/lib/clang/21/amdgcn/bitcode
//@ link: -fopenmp-targets=x86_64-pc-linux-gnu,amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx906
//@ env: OMPHIP_CHECK=1 LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=3221225472
//@ only: hip7.2
#include <hip_status.h>
#include <omp.h>
#include <simulator.h>

enum { SIZE = 64 << 20 };

static char host[SIZE];

static int the_gpu(void) {
#pragma omp target device(4)
    (void)0;
    CHECK_EQ(omp_get_num_devices(), 5);
    return 4;
}

//@ stderr: host-address: hipMemset needs device memory
//@ stderr: use-after-free: hipMemset
//@ stderr: on OpenMP device 4
//@ stderr-not: on OpenMP device 0
CASE(a_map_on_a_gpu_that_is_not_device_0) {
    const int gpu = the_gpu();
#pragma omp target enter data map(alloc : host) device(gpu)
    void *copy = omp_get_mapped_ptr(host, gpu);
    hipMemset(host, 0, 8);
#pragma omp target exit data map(delete : host) device(gpu)
    hipMemset(copy, 0, 8);
}

//@ needs: simulator
CASE(a_map_takes_a_large_block_from_llvms_cache) {
    const int gpu = the_gpu();
    void *block = omp_target_alloc(SIZE, gpu);
    CHECK_HIP(hipMemset(block, 0, 8));
    omp_target_free(block, gpu);
    const uint64_t vram = SIMULATOR(simgpu_count)(0, SIMGPU_VRAM_IN_USE);
#pragma omp target data map(alloc : host) device(gpu)
    {
        CHECK(omp_get_mapped_ptr(host, gpu) == block);
        CHECK_HIP(hipMemset(block, 0, 8));
    }
    CHECK_EQ(SIMULATOR(simgpu_count)(0, SIMGPU_VRAM_IN_USE), vram);
}
