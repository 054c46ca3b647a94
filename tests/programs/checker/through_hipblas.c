/* Mistakes with the kernels inside hipBLAS: Tensile's for dgemm, and rocBLAS's own for daxpy. */

//@ source: twin_runner.c
//@ flags: -g -fno-optimize-sibling-calls -D_GNU_SOURCE
//@ link: -lhipblas

#include "twins.h"

#include <hipblas/hipblas.h>
#include <simulator.h>
#include <unistd.h>

enum { N = 16 };

static double a[N * N], c[N * N];
static const double one = 1;
static hipblasHandle_t blas;

#define BLAS(call) CHECK_EQ(call, HIPBLAS_STATUS_SUCCESS)
#define GEMM(a, c)                                                                                 \
    BLAS(hipblasDgemm(blas, HIPBLAS_OP_N, HIPBLAS_OP_N, N, N, N, &one, a, N, a, N, &one, c, N))
#define ON_GPU(array) ((double *)omp_get_mapped_ptr(array, 0))

static void begin(void) {
    for (int i = 0; i < N * N; i++)
        a[i] = 1;
    if (!blas) BLAS(hipblasCreate(&blas));
    BLAS(hipblasSetStream(blas, stream));
#pragma omp target enter data map(to : a, c)
}

static void end(void) {
    CHECK_HIP(hipStreamSynchronize(stream));
    BLAS(hipblasSetStream(blas, NULL));
#pragma omp target exit data map(delete : a, c)
}

MISTAKE(reads_the_product_and_not_a_factor) {
    begin();
    GEMM(ON_GPU(a), ON_GPU(c)); /* other */
    double *updated = mended ? a : c;
#pragma omp target update from(updated[0 : N]) /* called: race */
    end();
}

/* A dot product with its result on the host waits for the stream inside hipBLAS. */
MISTAKE(leaves_out_the_dot_product) {
    double product;
    begin();
    BLAS(hipblasDaxpy(blas, N, &one, ON_GPU(a), 1, ON_GPU(c), 1)); /* other */
#pragma omp target update from(a)
    if (mended) BLAS(hipblasDdot(blas, N, ON_GPU(a), 1, ON_GPU(a), 1, &product));
#pragma omp target /* called: race */
    c[0] = 1;
    end();
}

/* A pointer that is wrong at the launch. The GPU is held, so the process ends before it faults. */
MISTAKE(multiplies_the_host_copy) {
    begin();
    if (!mended) SIMULATOR(simgpu_hold_kernels)(0, 1);
    GEMM(mended ? ON_GPU(a) : a, ON_GPU(c)); /* called: host-address */
    if (!mended) _exit(0);
    end();
}
