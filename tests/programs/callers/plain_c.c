/* An ordinary C program, as a user would write it, with each compiler and with a linked shim. */
//@ compilers: clang gcc
//@ variant: preloaded
//@ variant: linked
//@ shim[linked]: link
//@ without-shim[preloaded]: fails
#include <hip_status.h>

#include <omp.h>

enum { COUNT = 100 };

CASE(allocates_and_maps) {
    int *allocated = omp_target_alloc(COUNT * sizeof(int), 0);
    int array[COUNT] = {0}, *mapped = array, on_host = 1;
    CHECK_HIP(hipMemset(allocated, 1, COUNT * sizeof(int)));
#pragma omp target is_device_ptr(allocated) map(from : on_host)
    {
        on_host = omp_is_initial_device();
        for (int i = 0; i < COUNT; i++)
            allocated[i] += i;
    }
    CHECK(!on_host);

#pragma omp target data map(from : mapped[0 : COUNT]) use_device_ptr(mapped)
    CHECK_HIP(hipMemcpy(mapped, allocated, COUNT * sizeof(int), hipMemcpyDeviceToDevice));
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(array[i], 0x01010101 + i);

    size_t size = 0;
    CHECK_HIP(hipMemPtrGetInfo(allocated, &size));
    CHECK_EQ(size, COUNT * sizeof(int));
    omp_target_free(allocated, 0);
}
