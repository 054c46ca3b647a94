// Work that `make bench` runs with each tool on and off, after every call site has been seen.
//@ link: -lhipblas
//@ shim: link
//@ flags: -O2
#define main example_main
#include "../../examples/cg.cpp"
#undef main

#include "versions.h"

namespace {

constexpr int warm_rounds = 5;

/* Samples the calling thread's CPU time for one of `count` steps. `settle` is not timed. */
template <class Step, class Settle> void rounds_of(const char *measure, int count, Step step, Settle settle) {
    for (int round = 0; round < warm_rounds + 15; ++round) {
        const double start = thread_time();
        for (int done = 0; done < count; ++done)
            step();
        const double took = thread_time() - start;
        settle();
        if (round >= warm_rounds)
            sample(measure, "this run", took / count);
    }
}

struct Blas {
    hipblasHandle_t handle;
    hipStream_t stream;
    double *x = static_cast<double *>(openmp_alloc(64)), *y = static_cast<double *>(openmp_alloc(64));

    Blas() {
        CHECK_HIP(hipStreamCreate(&stream));
        check(hipblasCreate(&handle));
        check(hipblasSetStream(handle, stream));
        CHECK_HIP(hipMemset(x, 0, 64));
        CHECK_HIP(hipMemset(y, 0, 64));
    }
    ~Blas() {
        check(hipblasDestroy(handle));
        omp_target_free(x, 0);
        omp_target_free(y, 0);
    }
    void add() const {
        const double two = 2;
        check(hipblasDaxpy(handle, 8, &two, x, 1, y, 1));
    }
    void wait() const { CHECK_HIP(hipStreamSynchronize(stream)); }
};

} // namespace

CASE(calls) {
    std::vector<double> vectors(4 * n);
    double *all = vectors.data();
    const auto reset = [&] {
        for (int i = 0; i < 4 * n; ++i)
            all[i] = i / n == 1 ? std::sin(i * i) : 0;
#pragma omp target update to(all[0 : 4 * n])
    };
    const auto solve_once = [&] {
#pragma omp target data use_device_ptr(all)
        CHECK(solve(all, all + n, all + 2 * n, all + 3 * n) > 5);
    };
#pragma omp target data map(alloc : all[0 : 4 * n])
    {
        reset();
        rounds_of("the solve of `cg.cpp`", 1, solve_once, reset);
    }

    const Blas blas;
    const auto wait = [&] { blas.wait(); };
    rounds_of("queue a small `hipblasDaxpy`", 100, [&] { blas.add(); }, wait);
    rounds_of("queue a fill", 100, [&] { CHECK_HIP(hipMemsetAsync(blas.x, 0, 8, blas.stream)); }, wait);
    rounds_of("query", 2000, [&] { meet_hip(blas.x); }, wait);
    rounds_of("allocate and free, 256 B", 200, [] { omp_target_free(openmp_alloc(256), 0); }, wait);
}

CASE(launches) {
    const Blas blas;
    for (int left = std::stoi(std::getenv("LAUNCHES")); left-- > 0;) {
        blas.add();
        if (left % 100 == 0)
            blas.wait();
    }
}
