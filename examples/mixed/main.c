/* The OpenMP half of the program: a target region fills an array, and a HIP kernel scales it. */

#include <stdio.h>

int scale(double *x, int n, double factor);

int main(void) {
  enum { N = 100 };
  double numbers[N], *x = numbers;
  int status;
#pragma omp target data map(from : x[0 : N])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) x[i] = i + 1;
#pragma omp target data use_device_ptr(x)
    status = scale(x, N, 2);
  }
  printf("%.0f %.0f %.0f\n", x[0], x[1], x[N - 1]);
  return status;
}
