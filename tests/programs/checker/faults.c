/* Kernels that make the GPU fault, which ends the process. */

#include "twins.h"

static char field[LARGE];

/* ROCr leaves an unmapped page after each large block. */
MISTAKE(region_runs_past_a_map) {
    char *values = field;
    const int last = mended ? 0 : LARGE;
#pragma omp target enter data map(alloc : values[0 : LARGE - 64]) /* allocated */
#pragma omp target /* called: gpu-fault */
    values[last] = 1;
#pragma omp target exit data map(delete : values[0 : LARGE - 64])
}

MISTAKE(kernel_runs_past_hips_block) {
    char *native;
    CHECK_HIP(hipMalloc((void **)&native, LARGE));             /* allocated */
    LAUNCH(writer, stream, native + LARGE - 8, mended ? 8 : 9); /* called: gpu-fault */
    CHECK_HIP(hipFree(native));
}

MISTAKE(new_hip_kernel_writes_before_a_block) {
    char *own = omp_target_alloc(20000, 0);
    LAUNCH(writer, stream, own - !mended, 1);
    CHECK_HIP(hipStreamSynchronize(stream));
    omp_target_free(own, 0);
}

MISTAKE(kernel_writes_to_pageable_memory) {
    LAUNCH(writer, stream, mended ? block : field + 8192, 1); /* called: gpu-fault */
}

MISTAKE(kernel_is_given_the_host_address_of_registered_memory) {
    char *page = field + 8192 - (size_t)field % 4096, *on_gpu;
    CHECK_HIP(hipHostRegister(page, 4096, 0));
    CHECK_HIP(hipHostGetDevicePointer((void **)&on_gpu, page, 0));
    LAUNCH(reader, stream, mended ? on_gpu : page, 1);
    CHECK_HIP(hipHostUnregister(page));
}

/* The rest hide the pointer in memory, where no check of arguments finds it. */
static void write_through(char *hidden) {
    char **cell = (char **)block;
    omp_target_memcpy(cell, &hidden, sizeof hidden, 0, 0, 0, omp_get_initial_device());
#pragma omp target is_device_ptr(cell)
    **cell = 1;
}

MISTAKE(region_writes_to_a_freed_block) {
    write_through(block + 8);
    char *freed = omp_target_alloc(LARGE, 0);
    omp_target_free(freed, 0);
    write_through(mended ? block + 8 : freed + 8192);
}

MISTAKE(region_writes_to_host_memory) { write_through(mended ? block + 8 : field + 8192); }

MISTAKE(region_writes_through_null) { write_through(mended ? block + 8 : NULL); }

MISTAKE(two_gpus_and_a_region_writes_to_the_other) {
    char *far;
    CHECK_HIP(hipSetDevice(mended ? 0 : 1));
    CHECK_HIP(hipMalloc((void **)&far, LARGE));
    write_through(far);
    CHECK_HIP(hipFree(far));
    CHECK_HIP(hipSetDevice(0));
}
