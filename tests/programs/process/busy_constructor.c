/* A constructor runs under dlopen, and waits for another thread's first wrapped calls. */
//@ openmp: host
//@ hip: none
#include <omp.h>

int allocations;

__attribute__((constructor)) static void give_each_thread_a_buffer(void) {
    const int host = omp_get_initial_device();
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        void *buffer = omp_target_alloc(1024, host);
        allocations += buffer && omp_target_memcpy(buffer, &host, sizeof host, 0, 0, host, host) == 0;
        omp_target_free(buffer, host);
    }
}
