// hipBLAS's matrix transfers on a zero-copy map. rocBLAS can return success after a failed copy.
//@ needs: simulator hipblas
//@ bars: apu
//@ only: hip>=6
//@ flags: -std=c++17
//@ link: -lhipblas
#include "maps.h"

#include <hipblas/hipblas.h>

//@ without-shim: fails
CASE(matrices_are_set_and_got) {
    with_maps([](Pointer map, Pointer) {
        constexpr int ELEMENT = 4, LENGTH = WIDTH / ELEMENT, LEADING = PITCH / ELEMENT;
        const Transfer copy{"a matrix", {0, WIDTH, HEIGHT, 1, {}}, {}};
        Bytes host(SIZE);
        const Trial set(copy, map, host.data());
        CHECK_EQ(hipblasSetMatrix(LENGTH, HEIGHT, ELEMENT, set.from, LEADING, map, LEADING), HIPBLAS_STATUS_SUCCESS);
        set.check_done();
        const Trial get(copy, host.data(), map);
        CHECK_EQ(hipblasGetMatrix(LENGTH, HEIGHT, ELEMENT, map, LEADING, get.to, LEADING), HIPBLAS_STATUS_SUCCESS);
        get.check_done();
        CHECK_HIP(hipGetLastError());
    });
}
