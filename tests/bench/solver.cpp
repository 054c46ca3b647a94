// The conjugate-gradient example, beside a version of it on hipMalloc memory.
//@ link: -lhipblas
//@ shim: link
//@ flags: -O2
#define main example_main
#include "../../examples/cg.cpp"
#undef main

#include "versions.h"

CASE(solver) {
    std::vector<double> vectors(4 * n);
    for (int i = 0; i < n; ++i)
        vectors[n + i] = std::sin(i * i);
    compare_versions("`cg.cpp`", vectors, true, 21, [](double *all) {
#pragma omp target data use_device_ptr(all)
        solve(all, all + n, all + 2 * n, all + 3 * n);
    });
}
