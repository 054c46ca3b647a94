/* Cases, checks and skips, for C and C++. Needs neither HIP nor OpenMP. */
#ifndef HARNESS_CHECK_H
#define HARNESS_CHECK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Exit statuses by which the runner tells outcomes apart. The last is a shell's for a missing
 * program, and counts neither as a pass nor as an expected failure. */
enum { CASE_WRONG = 10, CASE_REFUSED = 11, CASE_SKIPPED = 77, CASE_NOT_RUN = 127 };

struct test_case {
    const char *name;
    void (*run)(void);
    struct test_case *next;
};

void register_case(struct test_case *test);

/* Runs the case that argv[1] names and returns 0. With no argument it lists the cases and fails. */
int run_case(int argc, char **argv);

/* Defines a case. It passes by returning. Write it at the start of a line: the runner looks there. */
#define CASE(name)                                                                                 \
    static void case_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static struct test_case test = {#name, case_##name, NULL};                                 \
        register_case(&test);                                                                      \
    }                                                                                              \
    static void case_##name(void)

/* Ends the process at once, from any thread, without running exit handlers. */
__attribute__((noreturn, format(printf, 4, 5))) void
stop_case(int status, const char *file, int line, const char *format, ...);

#define FAIL(...) stop_case(CASE_WRONG, __FILE__, __LINE__, __VA_ARGS__)
#define SKIP(...) stop_case(CASE_SKIPPED, __FILE__, __LINE__, __VA_ARGS__)

#define CHECK(...)                                                                                 \
    do {                                                                                           \
        if (!(__VA_ARGS__))                                                                        \
            FAIL("%s is false", #__VA_ARGS__);                                                     \
    } while (0)

/* Integers, enumerators and pointers, compared as signed 64-bit numbers. */
#define CHECK_THAT(actual, relation, expected)                                                     \
    do {                                                                                           \
        const long long actual_ = (long long)(actual), expected_ = (long long)(expected);          \
        if (!(actual_ relation expected_))                                                         \
            FAIL("%s %s %s is false: %lld (%#llx) against %lld (%#llx)", #actual, #relation,       \
                 #expected, actual_, (unsigned long long)actual_, expected_,                       \
                 (unsigned long long)expected_);                                                   \
    } while (0)

#define CHECK_EQ(actual, expected) CHECK_THAT(actual, ==, expected)
#define CHECK_NE(actual, expected) CHECK_THAT(actual, !=, expected)
#define CHECK_LE(actual, expected) CHECK_THAT(actual, <=, expected)
#define CHECK_GE(actual, expected) CHECK_THAT(actual, >=, expected)

#define CHECK_NEAR(actual, expected, tolerance)                                                    \
    check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)

/* Host memory against host memory, and against one byte value. Both name the first difference. */
#define CHECK_BYTES(actual, expected, size)                                                        \
    check_bytes(actual, expected, size, #actual, __FILE__, __LINE__)
#define CHECK_FILLED(actual, byte, size)                                                           \
    check_filled(actual, byte, size, #actual, __FILE__, __LINE__)

void check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line);
void check_bytes(const void *actual, const void *expected, size_t size, const char *what,
                 const char *file, int line);
void check_filled(const void *actual, int byte, size_t size, const char *what, const char *file,
                  int line);

/* Fills host memory with bytes that depend on the seed and have no short period. */
void make_pattern(void *bytes, size_t size, unsigned seed);

/* Whether the runner preloaded or linked the shim for this run. */
int shim_is_on(void);

/* Whether the run is under the checker, which would report a deliberate mistake. */
int checker_is_on(void);

/* Whether this run's simulated GPU hides its memory from the CPU. */
int bar_is_small(void);

#ifdef __cplusplus
}

#include <vector>

using Bytes = std::vector<unsigned char>;

inline Bytes pattern(size_t size, unsigned seed = 1) {
    Bytes bytes(size);
    make_pattern(bytes.data(), size, seed);
    return bytes;
}

/* Two `Bytes`, in size and in content. */
#define CHECK_SAME(actual, ...) check_same(actual, __VA_ARGS__, #actual, __FILE__, __LINE__)

inline void check_same(const Bytes &actual, const Bytes &expected, const char *what,
                       const char *file, int line) {
    if (actual.size() != expected.size())
        stop_case(CASE_WRONG, file, line, "%s has %zu bytes, not %zu", what, actual.size(),
                  expected.size());
    check_bytes(actual.data(), expected.data(), actual.size(), what, file, line);
}
#endif

#endif
