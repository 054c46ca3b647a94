#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct test_case *first_case;

void register_case(struct test_case *test) {
    struct test_case **end = &first_case;
    while (*end)
        end = &(*end)->next;
    *end = test;
}

int run_case(int argc, char **argv) {
    for (const struct test_case *test = first_case; test; test = test->next) {
        if (argc < 2) {
            puts(test->name);
        } else if (strcmp(argv[1], test->name) == 0) {
            test->run();
            return 0;
        }
    }
    if (argc >= 2)
        fprintf(stderr, "%s has no case named %s\n", argv[0], argv[1]);
    return CASE_NOT_RUN;
}

void stop_case(int status, const char *file, int line, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    fflush(stdout);
    if (status == CASE_SKIPPED)
        fprintf(stderr, "skip: %s\n", message);
    else
        fprintf(stderr, "%s:%d: %s\n", file, line, message);
    /* The runtimes' exit handlers would wait for any stream that the case still holds. */
    _exit(status);
}

void check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line) {
    if (!(actual >= expected - tolerance && actual <= expected + tolerance))
        stop_case(CASE_WRONG, file, line, "%s is %.17g, not within %g of %.17g", what, actual,
                  tolerance, expected);
}

/* A stride of 0 compares every byte with the same one. */
static void compare(const unsigned char *actual, const unsigned char *expected, size_t stride,
                    size_t size, const char *what, const char *file, int line) {
    size_t differences = 0, first = 0;
    for (size_t i = 0; i < size; i++)
        if (actual[i] != expected[i * stride] && differences++ == 0)
            first = i;
    if (differences)
        stop_case(CASE_WRONG, file, line, "%s: byte %zu is 0x%02x, not 0x%02x (%zu of %zu differ)",
                  what, first, actual[first], expected[first * stride], differences, size);
}

void check_bytes(const void *actual, const void *expected, size_t size, const char *what,
                 const char *file, int line) {
    compare((const unsigned char *)actual, (const unsigned char *)expected, 1, size, what, file,
            line);
}

void check_filled(const void *actual, int byte, size_t size, const char *what, const char *file,
                  int line) {
    const unsigned char expected = (unsigned char)byte;
    compare((const unsigned char *)actual, &expected, 0, size, what, file, line);
}

void make_pattern(void *bytes, size_t size, unsigned seed) {
    uint64_t state = (seed + 1ULL) * 0x9e3779b97f4a7c15ULL;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        ((unsigned char *)bytes)[i] = (unsigned char)(state >> 56);
    }
}

static int variable_is(const char *name, const char *value) {
    const char *actual = getenv(name);
    return actual && strcmp(actual, value) == 0;
}

int shim_is_on(void) { return !variable_is("OMPHIP_TEST_SHIM", "off"); }

int checker_is_on(void) { return variable_is("OMPHIP_CHECK", "1"); }

int bar_is_small(void) { return variable_is("SIMGPU_BAR", "small"); }
