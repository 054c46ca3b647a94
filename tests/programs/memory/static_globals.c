/* Variables with internal linkage, whose symbols ROCr does not list. */
//@ compilers: clang gcc
//@ bars: small large
//@ without-shim[hip6.4]: fails
#include <exercise.h>
#include <harness.h>

#pragma omp begin declare target
static unsigned char first_static[100], second_static[3000];
#pragma omp end declare target

CASE(each_has_its_own_bounds) {
    // clang maps no such variable to its host copy, so only a region can tell its address.
    uintptr_t addresses[2] = {0};
    ON_DEVICE(map(from : addresses), addresses[0] = (uintptr_t)first_static;
              addresses[1] = (uintptr_t)second_static);
    void *first = (void *)addresses[0], *second = (void *)addresses[1];
    exercise_device_memory(first, sizeof first_static, 1);
    exercise_device_memory(second, sizeof second_static, 2);
    check_bounds(first, sizeof first_static);
    check_bounds(second, sizeof second_static);

#ifndef __clang__
    size_t size = 0;
    CHECK_HIP(hipGetSymbolSize(&size, second_static));
    CHECK_EQ(size, sizeof second_static);
#endif
}
