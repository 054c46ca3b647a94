// The real hipBLAS on OpenMP's memory. The numbers are small integers, so every result is exact.
// rocBLAS can return success after a failed copy, so each step checks data. Creating a handle is
// costly, so a case has many checks.
//@ needs: hipblas
//@ link: -lhipblas
#include "../libraries/numbers.h"

#include <hipblas/hipblas.h>

#define CHECK_BLAS(...) CHECK_EQ(__VA_ARGS__, HIPBLAS_STATUS_SUCCESS)

namespace {

// Alpha and beta, and room for a result, wherever the handle's pointer mode wants them.
class Scalars {
  public:
    static constexpr double ALPHA = 3, BETA = -2;

    Scalars(hipblasHandle_t handle, hipblasPointerMode_t mode)
        : on_device(mode == HIPBLAS_POINTER_MODE_DEVICE) {
        CHECK_BLAS(hipblasSetPointerMode(handle, mode));
    }

    double *alpha() { return on_device ? device.as<double>() : host.data(); }
    double *beta() { return alpha() + 1; }
    double *result() { return alpha() + 2; }

    void check_result(double expected, const char *step) const {
        if (on_device)
            check_holds(device, {ALPHA, BETA, expected}, step);
        else
            CHECK_NEAR(host[2], expected, 0);
    }

  private:
    bool on_device;
    Numbers host{ALPHA, BETA, 0};
    Buffer device{bytes_of(host)};
};

void check_axpy_and_dot(hipblasHandle_t handle, hipblasPointerMode_t mode) {
    constexpr int N = 1000;
    Scalars scalars(handle, mode);
    Numbers x = numbers(N, 1), y = numbers(N, 2);
    Buffer dx(bytes_of(x)), dy(bytes_of(y));
    double dot = 0;
    for (int i = 0; i < N; ++i) {
        y[i] += Scalars::ALPHA * x[i];
        dot += x[i] * y[i];
    }
    CHECK_BLAS(hipblasDaxpy(handle, N, scalars.alpha(), dx.as<double>(), 1, dy.as<double>(), 1));
    check_holds(dy, y, "daxpy");
    CHECK_BLAS(hipblasDdot(handle, N, dx.as<double>(), 1, dy.as<double>(), 1, scalars.result()));
    scalars.check_result(dot, "ddot");
}

void check_gemm(hipblasHandle_t handle, hipblasPointerMode_t mode) {
    constexpr int M = 37, N = 21, K = 45; // none fills its last tile
    Scalars scalars(handle, mode);
    Numbers a = numbers(M * K, 3), b = numbers(K * N, 4), c = numbers(M * N, 5);
    Buffer da(bytes_of(a)), db(bytes_of(b)), dc(bytes_of(c));
    for (int column = 0; column < N; ++column)
        for (int row = 0; row < M; ++row) {
            double sum = 0;
            for (int k = 0; k < K; ++k)
                sum += a[row + k * M] * b[k + column * K];
            c[row + column * M] = Scalars::ALPHA * sum + Scalars::BETA * c[row + column * M];
        }
    CHECK_BLAS(hipblasDgemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, M, N, K, scalars.alpha(),
                            da.as<double>(), M, db.as<double>(), K, scalars.beta(),
                            dc.as<double>(), M));
    check_holds(dc, c, "dgemm");
}

void check_vector_transfers(int stride) {
    constexpr int N = 300;
    const Numbers sent = numbers(N, 6);
    Numbers expected = numbers(N * stride, 7), received(N);
    Buffer device(bytes_of(expected));
    for (int i = 0; i < N; ++i)
        expected[i * stride] = sent[i];
    CHECK_BLAS(hipblasSetVector(N, sizeof(double), sent.data(), 1, device.data, stride));
    check_holds(device, expected, "SetVector");
    CHECK_BLAS(hipblasGetVector(N, sizeof(double), device.data, stride, received.data(), 1));
    CHECK(received == sent);
}

void check_matrix_transfers(int leading) {
    constexpr int ROWS = 13, COLUMNS = 9;
    const Numbers sent = numbers(ROWS * COLUMNS, 8);
    Numbers expected = numbers(leading * COLUMNS, 9), received(sent.size());
    Buffer device(bytes_of(expected));
    for (int i = 0; i < ROWS * COLUMNS; ++i)
        expected[i % ROWS + i / ROWS * leading] = sent[i];
    CHECK_BLAS(
        hipblasSetMatrix(ROWS, COLUMNS, sizeof(double), sent.data(), ROWS, device.data, leading));
    check_holds(device, expected, "SetMatrix");
    CHECK_BLAS(hipblasGetMatrix(ROWS, COLUMNS, sizeof(double), device.data, leading,
                                received.data(), ROWS));
    CHECK(received == sent);
}

} // namespace

//@ origins: target_alloc interior map
//@ without-shim[target_alloc small]: fails
//@ support: hipBLAS `SetVector`, `GetVector`, `SetMatrix`, `GetMatrix`
CASE(transfers) {
    check_vector_transfers(1);
    check_vector_transfers(3);
    check_matrix_transfers(13);
    check_matrix_transfers(20);
}

//@ origins: target_alloc map
//@ without-shim[target_alloc small]: fails
//@ support: hipBLAS `daxpy`, `ddot`, `dgemm`, with host and device scalars
CASE(arithmetic) {
    hipblasHandle_t handle;
    CHECK_BLAS(hipblasCreate(&handle));
    for (hipblasPointerMode_t mode : {HIPBLAS_POINTER_MODE_HOST, HIPBLAS_POINTER_MODE_DEVICE}) {
        check_axpy_and_dot(handle, mode);
        check_gemm(handle, mode);
    }
    CHECK_BLAS(hipblasDestroy(handle));
}
