// HIP, hipBLAS and an OpenMP region work on a mapped array in turn.
#include <hip/hip_runtime_api.h>
#include <hipblas/hipblas.h>
#include <omp.h>

#include <cstdio>
#include <omphip.hpp>
#include <vector>

int main() {
    constexpr int n = 1000;
    const std::vector<double> threes(n, 3);
    const double two = 2;
    double x[n], y[n], sum = 0;
    hipblasHandle_t blas;
    if (hipblasCreate(&blas) != HIPBLAS_STATUS_SUCCESS) return 1;

#pragma omp target data map(alloc : x, y)
    {
        auto *device_x = static_cast<double *>(omp_get_mapped_ptr(x, 0));
        auto *device_y = static_cast<double *>(omp_get_mapped_ptr(y, 0));
        if (hipMemset(device_y, 0, sizeof y) != hipSuccess) std::fputs("hipMemset failed\n", stderr);
        hipblasSetVector(n, sizeof(double), threes.data(), 1, device_x, 1);
        hipblasDaxpy(blas, n, &two, device_x, 1, device_y, 1);
        if (hipDeviceSynchronize() != hipSuccess) std::fputs("hipDeviceSynchronize failed\n", stderr);
#pragma omp target map(sum)
        for (int i = 0; i < n; i++) sum += y[i] + 1;
    }
    hipblasDestroy(blas);
    std::printf("sum %.0f\n", sum);
}
