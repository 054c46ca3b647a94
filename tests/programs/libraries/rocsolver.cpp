// The real rocSOLVER on OpenMP's memory.
//@ needs: rocsolver
//@ link: -lrocsolver -lrocblas
#include "numbers.h"

#include <rocsolver/rocsolver.h>

#define CHECK_SOLVER(...) CHECK_EQ(__VA_ARGS__, rocblas_status_success)

// The CPU makes the right-hand side from a known solution.
//@ origins: map
//@ only: small|map
//@ support: rocSOLVER `dgetrf` and `dgetrs`
CASE(linear_system) {
    constexpr int N = 12;
    const Numbers a = numbers(N * N, 1), solution = numbers(N, 2);
    Numbers b(N);
    for (int column = 0; column < N; ++column)
        for (int row = 0; row < N; ++row)
            b[row] += a[row + column * N] * solution[column];
    const Buffer da(bytes_of(a)), db(bytes_of(b)), pivots(N * sizeof(int));
    const Buffer singular_at(bytes_of(std::vector<int>{-1}));

    rocblas_handle handle;
    CHECK_SOLVER(rocblas_create_handle(&handle));
    CHECK_SOLVER(rocsolver_dgetrf(handle, N, N, da.as<double>(), N, pivots.as<int>(),
                                  singular_at.as<int>()));
    CHECK_EQ(values_of<int>(singular_at)[0], 0);
    CHECK_SOLVER(rocsolver_dgetrs(handle, rocblas_operation_none, N, 1, da.as<double>(), N,
                                  pivots.as<int>(), db.as<double>(), N));
    check_holds(db, solution, "dgetrs", 1e-9);
    CHECK_SOLVER(rocblas_destroy_handle(handle));
}
