// The real MAGMA on OpenMP's memory. It factorises panels on the CPU, and so copies to and from the
// caller's matrix.
//@ needs: magma
//@ link: -lmagma
#include "numbers.h"

#include <magma_v2.h>

// The CPU makes the right-hand side from a known solution.
//@ origins: map
//@ bars: small large
//@ only: small|map
//@ without-shim[small]: crashes
//@ without-shim[large]: passes
CASE(linear_system) {
    constexpr int N = 24;
    const Numbers a = numbers(N * N, 1), solution = numbers(N, 2);
    Numbers b(N);
    for (int column = 0; column < N; ++column)
        for (int row = 0; row < N; ++row)
            b[row] += a[row + column * N] * solution[column];
    const Buffer da(bytes_of(a)), db(bytes_of(b));

    CHECK_EQ(magma_init(), MAGMA_SUCCESS);
    magma_int_t pivots[N], singular_at = -1;
    CHECK_EQ(magma_dgesv_gpu(N, 1, da.as<double>(), N, pivots, db.as<double>(), N, &singular_at), MAGMA_SUCCESS);
    CHECK_EQ(singular_at, 0);
    check_holds(db, solution, "dgesv_gpu", 1e-9);
    CHECK_EQ(magma_finalize(), MAGMA_SUCCESS);
}
