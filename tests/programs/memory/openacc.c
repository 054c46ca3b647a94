/* OpenACC's memory under GCC, from C. libgomp serves it and OpenMP alike. */
//@ compilers: gcc
//@ openmp: openacc
//@ env: ACC_DEVICE_TYPE=radeon
//@ bars: small large
//@ without-shim[small]: fails
#include <hip_status.h>

#include <openacc.h>
#include <string.h>

enum { SIZE = 512 };

/* HIP writes the memory, and an OpenACC kernel adds 1 to each byte. */
static void exercise(unsigned char *device, unsigned char *expected) {
    make_pattern(expected, SIZE, 1);
    CHECK_HIP(hipMemcpy(device, expected, SIZE, hipMemcpyHostToDevice));
    CHECK_HIP(hipMemset(device + 100, 9, 50));
    memset(expected + 100, 9, 50);

    int on_gpu = 0;
#pragma acc parallel num_gangs(1) num_workers(1) deviceptr(device) copyout(on_gpu)
    {
        on_gpu = acc_on_device(acc_device_radeon);
        for (int i = 0; i < SIZE; i++)
            device[i]++;
    }
    CHECK(on_gpu);
    for (int i = 0; i < SIZE; i++)
        expected[i]++;

    unsigned char seen[SIZE];
    CHECK_HIP(hipMemcpy(seen, device, SIZE, hipMemcpyDeviceToHost));
    CHECK_BYTES(seen, expected, SIZE);
}

static size_t block_size(void *device) {
    size_t size = 0;
    CHECK_HIP(hipMemPtrGetInfo(device, &size));
    return size;
}

CASE(acc_malloc_and_deviceptr) {
    unsigned char *device = acc_malloc(SIZE), expected[SIZE];
    exercise(device, expected);
    CHECK_EQ(block_size(device), SIZE);
    acc_free(device);
}

CASE(host_data) {
    unsigned char array[SIZE] = {0}, expected[SIZE], *device = NULL;
#pragma acc data copy(array)
    {
#pragma acc host_data use_device(array)
        device = array;
        exercise(device, expected);
        CHECK(block_size(device) >= SIZE && block_size(device) < 2 * SIZE);
    }
    CHECK_BYTES(array, expected, SIZE);
}

CASE(acc_copyin_and_copyout) {
    unsigned char array[SIZE] = {0}, expected[SIZE];
    unsigned char *device = acc_copyin(array, SIZE);
    exercise(device, expected);
    CHECK(block_size(device) >= SIZE && block_size(device) < 2 * SIZE);
    acc_copyout(array, SIZE);
    CHECK_BYTES(array, expected, SIZE);
}
