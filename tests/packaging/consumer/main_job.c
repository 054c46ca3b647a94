// HIP fills OpenMP's memory and knows its bounds. No HIP passes this without omphip.
#include <hip/hip_runtime_api.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
    enum { bytes = 1000 };
    unsigned char *data = omp_target_alloc(bytes, 0);
    hipDeviceptr_t base = NULL;
    size_t size = 0;
    if (hipMemGetAddressRange(&base, &size, data + 1) != hipSuccess || base != data || size != bytes) {
        fputs("HIP does not know the block\n", stderr);
        return 1;
    }

    if (hipMemset(data, 7, bytes) != hipSuccess) return 1;
    int sum = 0;
#pragma omp target is_device_ptr(data) map(sum)
    for (int i = 0; i < bytes; i++) sum += data[i];
    omp_target_free(data, 0);
    printf("sum %d\n", sum);
    return 0;
}
