// A target region waits for hipBLAS through a detach event.
//@ compilers: clang gcc
//@ shim: link
//@ link: -lhipblas
//@ needs: hipblas simulator
//@ only: hip>=6
#include <hipblas/hipblas.h>
#include <omphip.hpp>

#include "detach.h"

//@ variant: ordered TEAM=1
//@ variant: unordered TEAM=1 UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
CASE(a_region_waits_for_hipblas) {
    Buffers buffers;
    Buffer source(Bytes(size, fresh));
    const double *from = source.as<double>();
    double *produced = buffers.produced.as<double>();
    omphip::stream stream(0);
    hipblasHandle_t blas;
    CHECK_EQ(hipblasCreate(&blas), HIPBLAS_STATUS_SUCCESS);
    CHECK_EQ(hipblasSetStream(blas, stream), HIPBLAS_STATUS_SUCCESS);
    const auto copy = [&] {
        CHECK_EQ(hipblasDcopy(blas, size / sizeof(double), from, 1, produced, 1),
                 HIPBLAS_STATUS_SUCCESS);
    };
    // The first call sets rocBLAS up, and waits for kernels of its own.
    copy();
    CHECK_HIP(hipStreamSynchronize(stream));
    buffers.produced.fill(stale);

    in_team([&] {
        hold(copy);
        consume_after_event(buffers, stream);
    });
    buffers.check();
    CHECK_EQ(hipblasDestroy(blas), HIPBLAS_STATUS_SUCCESS);
}
