// HIP on plain host memory, under `requires unified_shared_memory`.
//@ needs: simulator
//@ compilers: clang gcc
//@ bars: apu
//@ only: hip>=6
#include <hip_status.h>

#include <omp.h>

#pragma omp requires unified_shared_memory

//@ without-shim: refused
CASE(hip_and_regions_take_turns) {
    unsigned char from[4][8], to[4][8] = {{0}};
    int on_host = 1;
    CHECK(omp_get_num_devices() > 0);
    CHECK_HIP(hipMemset(from, 5, sizeof from));
#pragma omp target map(on_host)
    {
        on_host = omp_is_initial_device();
        from[3][1]++;
    }
    CHECK(!on_host);
    CHECK_HIP(hipMemcpy2D(to, 8, from, 8, 2, 4, hipMemcpyDeviceToDevice));
    CHECK_BYTES(to[3], "\5\6\0", 3);
}
