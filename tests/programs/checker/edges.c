/* Kernels that leave their block without a fault, and maps and associations that do not fit. */

#include "numbers.h"

#include <stdlib.h>

MISTAKE(a_kernel_writes_one_too_many) {
    char *x = omp_target_alloc(20001, 0);      /* allocated */
    LAUNCH(writer, stream, x, 20001 + !mended); /* called: out-of-bounds */
    CHECK_HIP(hipStreamSynchronize(stream));
    omp_target_free(x, 0);
}

/* The launch is not watched, and zero is what new memory holds anyway. */
MISTAKE(a_late_kernel_writes_a_zero_too_many) {
    double *x;
    CHECK_HIP(hipMalloc((void **)&x, N * sizeof *x));
    for (int step = 0; step < 20; step++)
        set_every(1, x, 0, N + (!mended && step == 19), 0, stream);
    CHECK_HIP(hipFree(x)); /* found: out-of-bounds */
}

MISTAKE(maps_more_than_was_allocated) {
    char *x = calloc(20000, 1), *after = malloc(20000);
#pragma omp target enter data map(to : x[0 : mended ? 20000 : 20100]) /* called: out-of-bounds */
#pragma omp target exit data map(delete : x[0 : 1])
    free(x), free(after);
}

/* The numbers before the section look like the header of a small block. */
MISTAKE(maps_the_inside_of_an_array) {
    long *x = malloc(N * sizeof *x);
    for (int i = 0; i < N; i++)
        x[i] = 33;
#pragma omp target enter data map(to : x[2 : N - 2])
#pragma omp target exit data map(delete : x[2 : N - 2])
    free(x);
}

MISTAKE(associates_a_short_block) {
    static char host[2 * SMALL];
    omp_target_associate_ptr(host, block, mended ? SMALL : SMALL + 1, 0, 0); /* called: out-of-bounds */
    CHECK_EQ(omp_target_disassociate_ptr(host, 0), 0);
}

MISTAKE(clang_updates_a_small_block_that_was_freed_while_associated) {
    static char host[555];
    char *x = omp_target_alloc(sizeof host, 0); /* allocated */
    CHECK_EQ(omp_target_associate_ptr(host, x, sizeof host, 0, 0), 0);
    if (!mended) omp_target_free(x, 0); /* freed */
#pragma omp target update to(host)      /* called: use-after-free */
    CHECK_EQ(omp_target_disassociate_ptr(host, 0), 0);
    if (mended) omp_target_free(x, 0);
}

MISTAKE(calls_the_devices_memory_the_hosts) {
    const int host = omp_get_initial_device();
    omp_target_memcpy(block, "text", 4, 0, 0, mended ? 0 : host, host); /* called: wrong-device */
}

MISTAKE(clang_asks_for_the_device_address_of_device_memory) {
    char *x = block;
#pragma omp target data use_device_ptr(x) if (!mended)
    (void)hipMemset(x, 0, 8); /* called: host-address */
    (void)hipGetLastError();
}

MISTAKE(clang_writes_a_small_freed_block) {
    char *freed = omp_target_alloc(777, 0);            /* allocated */
    omp_target_free(freed, 0);                         /* freed */
    LAUNCH(writer, stream, mended ? block : freed, 8); /* called: use-after-free */
}

MISTAKE(clang_computes_with_a_small_freed_block) {
    double *freed = omp_target_alloc(888, 0), *out = numbers(N, 0);
    omp_target_free(freed, 0);
    double_into(out, freed, 0, mended ? 0 : 8, stream); /* found: use-after-free */
    CHECK_HIP(hipStreamSynchronize(stream));
    omp_target_free(out, 0);
}
