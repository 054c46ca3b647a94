#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>
#include <hip_status.h>

#include "kernels.h"

// With one member alone, the compiler would pass it as a plain pointer.
struct Member {
    char *bytes;
    int stride;
    __device__ char &operator[](int index) const { return bytes[index * stride]; }
};

__device__ int sum;

__global__ void write_bytes(char *bytes, int count) {
    for (int i = 0; i < count; i++) bytes[i] = 3;
}

__global__ void read_bytes(const char *bytes, int count) {
    for (int i = 0; i < count; i++) sum += bytes[i];
}

__global__ void write_member(Member member, int count) {
    for (int i = 0; i < count; i++) member[i] = 3;
}

__global__ void write_range(char *first, char *end) {
    if (first < end) first[0] = end[-1] = 3;
}

__global__ void set_numbers(int stride, double *x, int first, int end, double value) {
    for (int i = first; i < end; i += stride) x[i] = value;
}

__global__ void double_numbers(double *out, const double *in, int first, int end) {
    for (int i = first; i < end; i++) out[i] = 2 * in[i];
}

__global__ void set_first_entry(double **table, int count) {
    for (int i = 0; i < count; i++) table[0][i] = 1;
}

__global__ void spin(volatile int *flag) {
    while (!*flag) {}
}

void set_every(int stride, double *x, int first, int end, double value, hipStream_t stream) {
    set_numbers<<<1, 1, 0, stream>>>(stride, x, first, end, value);
}

void double_into(double *out, const double *in, int first, int end, hipStream_t stream) {
    double_numbers<<<1, 1, 0, stream>>>(out, in, first, end);
}

void set_through(double **table, int count, hipStream_t stream) {
    set_first_entry<<<1, 1, 0, stream>>>(table, count);
}

void wait_for_flag(int *flag, hipStream_t stream) { spin<<<1, 1, 0, stream>>>(flag); }

const void *writer() { return reinterpret_cast<const void *>(write_bytes); }
const void *reader() { return reinterpret_cast<const void *>(read_bytes); }

void launch_on_member(char *bytes, int count, hipStream_t stream) {
    write_member<<<1, 1, 0, stream>>>(Member{bytes, 1}, count);
}

void launch_on_range(char *first, char *end, hipStream_t stream) {
    write_range<<<1, 1, 0, stream>>>(first, end);
}

// HIP exports this function under its C name and its C++ name, and declares only one of them.
#define MODULE_LAUNCH(name, symbol)                                                                \
    hipError_t name(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,     \
                    size_t, hipStream_t, void **, void **, hipEvent_t, hipEvent_t,                 \
                    uint32_t) __asm__(symbol)
MODULE_LAUNCH(launch_by_c_name, "hipExtModuleLaunchKernel");
MODULE_LAUNCH(launch_by_cpp_name, "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjm"
                                  "P12ihipStream_tPPvS4_P11ihipEvent_tS6_j");

// Declared only for programs that ask for a per-thread default stream.
extern "C" decltype(hipGraphLaunch) hipGraphLaunch_spt;
extern "C" hipError_t hipLaunchKernel_spt(const void *, dim3, dim3, void **, size_t, hipStream_t);

static hipGraphExec_t graph_of(char *bytes, int count, hipStream_t stream) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    write_bytes<<<1, 1, 0, stream>>>(bytes, count);
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

#define WAY_NAMED(name, function, ...)                                                             \
    if (way-- == 0) return CHECK_HIP(function(__VA_ARGS__)), name
#define WAY(function, ...) WAY_NAMED(#function, function, __VA_ARGS__)

const char *launch_in_way(int way, char *bytes, int count, hipStream_t stream, hipEvent_t stop) {
    void *arguments[] = {&bytes, &count};
    WAY(hipLaunchKernel, writer(), 1, 1, arguments, 0, stream);
    WAY(hipLaunchKernel_spt, writer(), 1, 1, arguments, 0, stream);
    WAY(hipExtLaunchKernel, writer(), 1, 1, arguments, 0, stream, nullptr, stop, 0);
    WAY(hipGraphLaunch, graph_of(bytes, count, stream), stream);
#if HIP_AT_LEAST(5, 3)
    WAY(hipGraphLaunch_spt, graph_of(bytes, count, stream), stream);
#endif
#if HIP_AT_LEAST(6, 2)
    hipFunction_t function;
    CHECK_HIP(hipGetFuncBySymbol(&function, writer()));
    WAY(hipModuleLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
    WAY_NAMED("hipExtModuleLaunchKernel", launch_by_c_name, function, 1, 1, 1, 1, 1, 1, 0, stream,
              arguments, nullptr, nullptr, stop, 0);
    WAY_NAMED("hipExtModuleLaunchKernel", launch_by_cpp_name, function, 1, 1, 1, 1, 1, 1, 0, stream,
              arguments, nullptr, nullptr, stop, 0);
#endif
#if HIP_AT_LEAST(7, 0)
    const hipLaunchConfig_t config = {1, 1, 0, stream, nullptr, 0};
    WAY(hipLaunchKernelExC, &config, writer(), arguments);
    const HIP_LAUNCH_CONFIG driver_config = {1, 1, 1, 1, 1, 1, 0, stream, nullptr, 0};
    WAY(hipDrvLaunchKernelEx, &driver_config, function, arguments, nullptr);
#endif
    return nullptr;
}
