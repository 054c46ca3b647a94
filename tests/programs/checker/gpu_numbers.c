/* Prints the OpenMP device numbers whose target regions do not run on the host's processor. */

#include <omp.h>
#include <stdio.h>

#pragma omp begin declare target
#ifdef __AMDGCN__
static int runs_on_a_gpu(void) { return 1; }
#else
static int runs_on_a_gpu(void) { return 0; }
#endif
#pragma omp end declare target

int main(void) {
    for (int device = 0; device < omp_get_num_devices(); device++) {
        int is_gpu = 0;
#pragma omp target device(device) map(from : is_gpu)
        is_gpu = runs_on_a_gpu();
        if (is_gpu)
            printf("%d ", device);
    }
    return 0;
}
