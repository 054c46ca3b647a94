// Conjugate gradients: OpenMP kernels and hipBLAS work on the same mapped arrays, and an
// `omp interop` stream orders them. Solves A x = b for the tridiagonal A = (-1, 8, -1).
//
//   clang++ -fopenmp --offload-arch=gfx90a -D__HIP_PLATFORM_AMD__ cg.cpp \
//           -lomphip -lhipblas -lamdhip64

#include <hipblas/hipblas.h>
#include <omp.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <omphip.hpp>
#include <vector>

constexpr int n = 256;

static void check(hipblasStatus_t status) {
  if (status == HIPBLAS_STATUS_SUCCESS) return;
  std::fprintf(stderr, "hipBLAS failed with status %d\n", status);
  std::exit(1);
}

// Row i of A times v.
static double row_times(const double *v, int i) {
  return 8 * v[i] - (i > 0 ? v[i - 1] : 0) - (i < n - 1 ? v[i + 1] : 0);
}

// All four are device pointers. On entry x is 0 and r is b. Returns the number of iterations.
static int solve(double *x, double *r, double *p, double *q) {
  omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop)
  auto stream = static_cast<hipStream_t>(omp_get_interop_ptr(interop, omp_ipr_targetsync, nullptr));

  hipblasHandle_t blas;
  check(hipblasCreate(&blas));
  check(hipblasSetStream(blas, stream));

  double rr, pq, beta = 0;
  check(hipblasDdot(blas, n, r, 1, r, 1, &rr));
  int iterations = 0;
  for (; rr > 1e-18 && iterations < n; ++iterations) {
#pragma omp target teams distribute parallel for is_device_ptr(p, r) nowait depend(inout : p[0])
    for (int i = 0; i < n; ++i) p[i] = r[i] + beta * p[i];
#pragma omp target teams distribute parallel for is_device_ptr(p, q) nowait depend(inout : p[0])
    for (int i = 0; i < n; ++i) q[i] = row_times(p, i);

    // What goes on the stream from here on comes after both kernels.
#pragma omp interop use(interop) depend(inout : p[0])
    check(hipblasDdot(blas, n, p, 1, q, 1, &pq));
    const double alpha = rr / pq, minus_alpha = -alpha, previous_rr = rr;
    check(hipblasDaxpy(blas, n, &minus_alpha, q, 1, r, 1));
    check(hipblasDdot(blas, n, r, 1, r, 1, &rr));
    check(hipblasDaxpy(blas, n, &alpha, p, 1, x, 1));
    beta = rr / previous_rr;

    // The last daxpy may still be reading p. The next kernel waits for it; this thread does not.
#pragma omp interop use(interop) nowait depend(inout : p[0])
  }

  check(hipblasDestroy(blas));
#pragma omp interop destroy(interop) depend(inout : p[0])
  return iterations;
}

int main() {
  omphip::check_active();
  // hipBLAS works on HIP's current device, whose number need not be OpenMP's.
  if (hipSetDevice(omphip::get_hip_device(omp_get_default_device())) != hipSuccess) return 1;

  std::vector<double> exact(n), solution(n), residual(n), direction(n), product(n);
  for (int i = 0; i < n; ++i) exact[i] = std::sin(i * i);
  for (int i = 0; i < n; ++i) residual[i] = row_times(exact.data(), i);

  double *x = solution.data(), *r = residual.data(), *p = direction.data(), *q = product.data();
  int iterations;
#pragma omp target data map(tofrom : x[ : n]) map(to : r[ : n], p[ : n]) map(alloc : q[ : n]) \
    use_device_ptr(x, r, p, q)
  iterations = solve(x, r, p, q);

  double error = 0;
  for (int i = 0; i < n; ++i) error += std::abs(solution[i] - exact[i]);
  std::printf("%d iterations, error %.1e\n", iterations, error);
  return error < 1e-8 ? 0 : 1;
}
