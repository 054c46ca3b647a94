/* Preloaded between the shim and HIP, this counts the calls that the shim passes on. */
//@ openmp: none
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <string.h>

enum { LONGEST_LOG = 64 };

static const char *calls[LONGEST_LOG];
static int call_count;

/* Forgets every call that it has seen. */
int take_count_of_calls(const char *function) {
    int count = 0;
    while (call_count > 0)
        count += strcmp(calls[--call_count], function) == 0;
    return count;
}

#define COUNT_AND_FORWARD(function, ...)                                                           \
    if (call_count < LONGEST_LOG)                                                                  \
        calls[call_count++] = #function;                                                           \
    return ((__typeof__(&function))dlsym(RTLD_NEXT, #function))(__VA_ARGS__)

hipError_t hipMemset(void *to, int value, size_t size) {
    COUNT_AND_FORWARD(hipMemset, to, value, size);
}

hipError_t hipMemsetAsync(void *to, int value, size_t size, hipStream_t stream) {
    COUNT_AND_FORWARD(hipMemsetAsync, to, value, size, stream);
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
    COUNT_AND_FORWARD(hipMemcpy, to, from, size, kind);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
    COUNT_AND_FORWARD(hipMemcpyAsync, to, from, size, kind, stream);
}

hipError_t hipMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    COUNT_AND_FORWARD(hipMemcpy2D, to, to_pitch, from, from_pitch, width, height, kind);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer) {
    COUNT_AND_FORWARD(hipPointerGetAttributes, attributes, pointer);
}
