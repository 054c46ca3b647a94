#include "hip_status.h"

void check_status(hipError_t actual, hipError_t expected, const char *what, const char *file,
                  int line) {
    if (actual != expected)
        stop_case(expected == hipSuccess ? CASE_REFUSED : CASE_WRONG, file, line,
                  "%s returned %s (%d), not %s", what, hipGetErrorName(actual), (int)actual,
                  hipGetErrorName(expected));
}
