// With a host image in the program, LLVM numbers the host's devices before the GPUs.
#include <hip/hip_runtime_api.h>
#include <omp.h>
#include <omphip.h>
#include <stdio.h>

int main(void) {
#pragma omp target
    {}
    for (int hip_device = 0; hip_device < 2; hip_device++) {
        int device = -1, back = -1;
        hipPointerAttribute_t attributes;
        if (omphip_get_openmp_device(hip_device, &device) || omphip_get_hip_device(device, &back) ||
            hipPointerGetAttributes(&attributes, omp_target_alloc(64, device)))
            return 1;
        printf("HIP %d is OpenMP %s, which is HIP %d and allocates on %d\n", hip_device,
               device >= 2 ? "past the host" : "too low", back, attributes.device);
    }
    int none = -1;
    return omphip_get_hip_device(0, &none) == 0;
}
