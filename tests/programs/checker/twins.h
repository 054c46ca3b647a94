/* Mistakes that each have a mended twin. The program runs the mistakes that its arguments name,
 * and mends those that follow the argument "mended".
 *
 * scenarios/checker.rs reads the comments at the ends of lines. Each "called" is a finding, as is
 * each "found", whose line is in a helper, and
 * "other", "allocated" and "freed" are further places that the function's findings must show. */
#ifndef TWINS_H
#define TWINS_H

#include <hip_status.h>
#include <omp.h>
#include <stdbool.h>

#include "kernels.h"

/* LLVM caches small blocks, and ROCr carves those under 2 MiB out of larger ones. */
enum { SMALL = 1024, LARGE = 4 << 20 };

extern bool mended;

/* Zero, which the compilers cannot know. A kernel that is given it leaves its pointer alone. */
extern volatile int nothing;

/* A device block of SMALL zeros, and streams with no work on them. Each mistake gets new ones. */
extern char *block;
extern hipStream_t stream, other_stream, non_blocking;
extern hipEvent_t event, other_event;

struct twin {
    const char *name;
    void (*run)(void);
    struct twin *next;
};

/* A program may define these, to be run around each mistake. */
__attribute__((weak)) void before_each(void), after_each(bool is_last);

void register_twin(struct twin *twin);

/* Write it at the start of a line: the scenario looks there. A name that starts with `clang` is
 * left out under GCC, one that starts with `new_hip` before HIP 6.4, and one with `two_gpus` in it
 * where HIP cannot use two. */
#define MISTAKE(name)                                                                              \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static struct twin twin = {#name, name, NULL};                                             \
        register_twin(&twin);                                                                      \
    }                                                                                              \
    static void name(void)

/* Launches a kernel of kernels.h from the line on which the macro stands. */
#define LAUNCH(kernel, on, pointer, bytes)                                                         \
    CHECK_HIP(hipLaunchKernel(kernel(), (dim3){1, 1, 1}, (dim3){1, 1, 1},                          \
                              (void *[]){&(const void *){pointer}, &(int){bytes}}, 0, on))

#define FILL(on) CHECK_HIP(hipMemsetAsync(block, 1, SMALL, on))

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/* A target region that writes the first bytes at a device pointer, on the macro's line. */
#define REGION(pointer, bytes, ...)                                                                \
    do {                                                                                           \
        char *first_ = (pointer);                                                                  \
        const int bytes_ = (bytes);                                                                \
        PRAGMA(omp target is_device_ptr(first_) __VA_ARGS__)                                       \
        for (int i_ = 0; i_ < bytes_; i_++)                                                        \
            first_[i_] = 2;                                                                        \
    } while (0)

#endif
