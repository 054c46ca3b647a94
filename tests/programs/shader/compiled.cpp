// The simulated shader core against the CPU: each compiler's code for the same function must
// give the same result on both.
//@ compilers: clang gcc
//@ hip: none
//@ only: hip5.7|hip6.4
//@ flags: -O2 -ffp-contract=off
//@ link[gcc]: -foffload-options=-lm
#include <regions.h>

#include <cmath>
#include <cstdint>
#include <vector>

// GCC needs `simd` to use more than one lane of a wave. Clang warns that it cannot honour it.
#ifdef __clang__
#define SIMD
#else
#define SIMD simd
#endif

namespace {

constexpr int ITEMS = 333; // ends in a partial wave
constexpr int RESULTS = 24;

#pragma omp begin declare target

// Bits of every magnitude, with the extremes among the first few.
uint64_t sample(uint64_t seed) {
    if (seed < 12)
        return (uint64_t{1} << (seed / 3 * 16 + 15)) - seed % 3;
    seed = (seed ^ seed >> 3) * 0x9e3779b97f4a7c15;
    const uint64_t magnitude = (seed ^ seed >> 29) >> (seed >> 58);
    return seed & 0x100 ? ~magnitude : magnitude;
}

template <class T> struct Integers {
    static void compute(int item, uint64_t *out) {
        const T a = T(sample(item)), b = T(sample(item * 7 + 1000));
        const T divisor = b == 0 || b == T(-1) ? T(3) : b;
        const uint64_t x = uint64_t(a), y = uint64_t(b);
        const unsigned shift = y % (8 * sizeof(T));
        T wrapped;
        *out++ = T(x + y);
        *out++ = T(x - y);
        *out++ = T(x * y + item);
        *out++ = T(a / divisor);
        *out++ = T(a % divisor);
        *out++ = T(a / 7);
        *out++ = T(x << shift);
        *out++ = T(a >> shift);
        *out++ = T((a & b) | (~a & item));
        *out++ = a < b ? a : b;
        *out++ = (a >= b) + 2 * (a == b) + 4 * (a > 100);
        *out++ = __builtin_add_overflow(a, b, &wrapped);
        *out++ = __builtin_mul_overflow(a, b, &wrapped);
        *out++ = __builtin_popcountll(x);
        *out++ = __builtin_clzll(x | 1) + 64 * __builtin_ctzll(y | uint64_t{1} << 63);
        *out++ = __builtin_bswap64(x);
        *out++ = x >> 5 & 0x3ff;
        *out++ = __builtin_bit_cast(uint64_t, double(a));
        *out++ = __builtin_bit_cast(uint32_t, float(int32_t(a)));
    }
};

template <class T> struct Reals {
    static void compute(int item, uint64_t *out) {
        const T a = T(int32_t(sample(item))) / 64, b = T(int32_t(sample(item + 500)) | 1) / 1024;
        const auto put = [&out](double value) { *out++ = __builtin_bit_cast(uint64_t, value); };
        put(a + b);
        put(a - b);
        put(-a * std::fabs(b));
        put(double(a) / double(b));
        put(std::floor(a));
        put(std::ceil(b));
        put(std::trunc(a));
        put(std::rint(b));
        put(std::fmin(a, b));
        put(std::fmax(a, b));
        put(std::copysign(a, b));
        put(std::ldexp(a, item % 40 - 20));
        put(float(double(a) * 1.1));
        *out++ = int64_t(a * 1000);
        *out++ = int32_t(b);
        *out++ = (a < b) + 2 * (a >= 1) + 4 * std::isfinite(a * b);
        // The libraries may differ in the last place.
        const double angle = item / 37.0;
        *out++ = int64_t(1e4 * std::sqrt(T(angle)) + 0.31);
        *out++ = int64_t(1e6 * (std::sin(angle) + std::exp(angle) + std::log(angle + 1)) + 0.31);
        // An angle this large is reduced with `v_trig_preop_f64`.
        *out++ = int64_t(1e6 * std::cos(std::ldexp(1.2345 + angle, 3 * item + 20)) + 0.31);
    }
};

// Divergent loops, calls, and private arrays under a varying index.
struct Control {
    __attribute__((noinline)) static int steps(uint32_t n, uint8_t *seen) {
        int count = 0;
        for (; n != 1; n = n % 2 ? 3 * n + 1 : n / 2, ++count)
            ++seen[n % 50];
        return count;
    }

    static void compute(int item, uint64_t *out) {
        uint8_t seen[50] = {};
        int16_t small[8] = {-1, 2, -3, 4, -5, 6, -7, 8};
        *out++ = steps(item + 1, seen);
        for (int i = 0; i < 16; ++i) {
            small[(item + i * i) % 8] -= seen[3 * i];
            *out++ = small[(item * i) % 8];
        }
    }
};

#pragma omp end declare target

template <class Function> void compare(const char *name) {
    std::vector<uint64_t> results(ITEMS * RESULTS);
    uint64_t *out = results.data();
    int on_host = 0;
#pragma omp target teams distribute parallel for num_teams(2) map(out[ : ITEMS * RESULTS], on_host)
    for (int item = 0; item < ITEMS; ++item) {
        Function::compute(item, out + item * RESULTS);
        if (item == 0)
            on_host = omp_is_initial_device();
    }
    CHECK(!on_host);
    for (int item = 0; item < ITEMS; ++item) {
        uint64_t expected[RESULTS] = {};
        Function::compute(item, expected);
        for (int i = 0; i < RESULTS; ++i)
            if (out[item * RESULTS + i] != expected[i])
                FAIL("%s: result %d of item %d is %#lx, not %#lx", name, i, item,
                     out[item * RESULTS + i], expected[i]);
    }
}

} // namespace

CASE(arithmetic) {
    compare<Integers<int8_t>>("int8_t");
    compare<Integers<uint16_t>>("uint16_t");
    compare<Integers<int32_t>>("int32_t");
    compare<Integers<uint32_t>>("uint32_t");
    compare<Integers<int64_t>>("int64_t");
    compare<Integers<uint64_t>>("uint64_t");
    compare<Reals<float>>("float");
    compare<Reals<double>>("double");
    compare<Control>("control");
}

// Barriers, lane exchanges, LDS and atomics, as the OpenMP device runtimes use them.
CASE(cooperation) {
    double sum = 0;
    int largest = 0, count = 0;
#pragma omp target teams distribute parallel for SIMD num_teams(3) reduction(+ : sum)              \
    reduction(max : largest)
    for (int i = 0; i < 1000; ++i) {
        sum += i;
        largest = i * 7 % 1000 > largest ? i * 7 % 1000 : largest;
    }
    CHECK_EQ(sum, 499500);
    CHECK_EQ(largest, 999);

    // Serial code between parallel regions: clang's generic mode.
#pragma omp target teams num_teams(1) map(count)
    for (int round = 1; round <= 3; ++round) {
        int shared = 0;
#pragma omp parallel for
        for (int i = 0; i < 200; ++i) {
#pragma omp atomic
            shared += round;
        }
        count = 2 * count + shared;
    }
    CHECK_EQ(count, 2200);
}
