// The real rocSPARSE on OpenMP's memory.
//@ needs: rocsparse
//@ link: -lrocsparse
#include "numbers.h"

#include <rocsparse/rocsparse.h>

#define CHECK_SPARSE(...) CHECK_EQ(__VA_ARGS__, rocsparse_status_success)

//@ origins: map
//@ only: small|map
//@ support: rocSPARSE: dense to CSR, and `dcsrmv`
CASE(sparse_product) {
    constexpr int ROWS = 41, COLUMNS = 29;
    const double alpha = 3, beta = -2;
    Numbers dense = numbers(ROWS * COLUMNS, 1), x = numbers(COLUMNS, 2), y = numbers(ROWS, 3);
    const Buffer dx(bytes_of(x)), dy(bytes_of(y));
    Numbers nonzeros;
    for (int row = 0; row < ROWS; ++row) {
        y[row] *= beta;
        for (int column = 0; column < COLUMNS; ++column) {
            double &value = dense[row + column * ROWS];
            value = value > 4 ? value : 0;
            y[row] += alpha * value * x[column];
            if (value != 0)
                nonzeros.push_back(value);
        }
    }

    rocsparse_handle handle;
    rocsparse_mat_descr matrix;
    CHECK_SPARSE(rocsparse_create_handle(&handle));
    CHECK_SPARSE(rocsparse_create_mat_descr(&matrix));
    const Buffer ddense(bytes_of(dense)), counts(ROWS * sizeof(int));
    int count = 0;
    CHECK_SPARSE(rocsparse_dnnz(handle, rocsparse_direction_row, ROWS, COLUMNS, matrix,
                                ddense.as<double>(), ROWS, counts.as<int>(), &count));
    CHECK_EQ(count, nonzeros.size());

    const Buffer values(count * sizeof(double)), columns(count * sizeof(int));
    const Buffer starts((ROWS + 1) * sizeof(int));
    CHECK_SPARSE(rocsparse_ddense2csr(handle, ROWS, COLUMNS, matrix, ddense.as<double>(), ROWS,
                                      counts.as<int>(), values.as<double>(), starts.as<int>(),
                                      columns.as<int>()));
    check_holds(values, nonzeros, "ddense2csr");

    CHECK_SPARSE(rocsparse_dcsrmv(handle, rocsparse_operation_none, ROWS, COLUMNS, count, &alpha,
                                  matrix, values.as<double>(), starts.as<int>(), columns.as<int>(),
                                  nullptr, dx.as<double>(), &beta, dy.as<double>()));
    check_holds(dy, y, "dcsrmv");
    CHECK_SPARSE(rocsparse_destroy_mat_descr(matrix));
    CHECK_SPARSE(rocsparse_destroy_handle(handle));
}
