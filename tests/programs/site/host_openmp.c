/* OpenMP on the host alone, through the routines that the shim wraps: a program, and a library. */
//@ openmp: host
//@ hip: none
#include <omp.h>
#include <stdio.h>

enum { COUNT = 100 };

int work(void) {
    int *numbers = omp_alloc(COUNT * sizeof *numbers, omp_default_mem_alloc), sum = 0;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
#pragma omp target data map(to : numbers[0 : COUNT])
#pragma omp target teams distribute map(sum) reduction(+ : sum)
    for (int i = 0; i < COUNT; i++)
        sum += numbers[i];
    omp_free(numbers, omp_default_mem_alloc);
#ifndef __clang__
    const int host = omp_get_initial_device();
    int *copy = omp_target_alloc(sizeof sum, host);
    omp_target_memcpy(copy, &sum, sizeof sum, 0, 0, host, host);
    sum = *copy;
    omp_target_free(copy, host);
#endif
    return sum;
}

int main(void) {
    printf("sum %d\n", work());
    return 0;
}
