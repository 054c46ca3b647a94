// An ordinary OpenMP program that hands its device memory to HIP. It knows nothing of omphip.
// Each line of output is a call, a tab, and what came of it.
#include <hip/hip_runtime_api.h>
#include <omp.h>

#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

static const size_t count = 20000, bytes = count * sizeof(int);
static int failures = 0;

static void report(const char *call, bool right, const std::string &result) {
    failures += !right;
    std::printf("%s\t%s %s\n", call, right ? "ok   " : "WRONG", result.c_str());
    std::fflush(stdout);  // the next call may crash
}

static std::string outcome(hipError_t status, const std::string &on_success) {
    return status == hipSuccess ? on_success : hipGetErrorName(status);
}

static void fill(int *data) {
    hipError_t status = hipMemset(data, 1, bytes);
    size_t filled = 0;
#pragma omp target parallel for is_device_ptr(data) reduction(+ : filled)
    for (size_t i = 0; i < count; i++) filled += data[i] == 0x01010101;
    report("hipMemset, read by OpenMP", filled == count, outcome(status, std::to_string(filled) + " values"));
}

static void copy(int *data) {
#pragma omp target parallel for is_device_ptr(data)
    for (size_t i = 0; i < count; i++) data[i] = static_cast<int>(i);
    std::vector<int> copied(count), expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    hipError_t status = hipMemcpy(copied.data(), data, bytes, hipMemcpyDeviceToHost);
    report("hipMemcpy to the host", copied == expected, outcome(status, std::to_string(count) + " values"));
}

static void query(int *data) {
    hipDeviceptr_t base = nullptr;
    size_t size = 0;
    hipError_t status = hipMemGetAddressRange(&base, &size, data + 100);
    report("hipMemGetAddressRange", base == data && size == bytes, outcome(status, std::to_string(size) + " bytes"));
}

static void share(int *data) {
    hipIpcMemHandle_t handle;
    hipError_t status = hipIpcGetMemHandle(&handle, data);
    report("hipIpcGetMemHandle", status == hipSuccess, outcome(status, "exported"));
}

static void overrun(int *data) {
    bool refused = hipMemset(data, 0, bytes + 4) != hipSuccess;
    report("hipMemset past the end", refused, refused ? "refused" : "accepted");
}

int main() {
    int device = omp_get_default_device();
    int *data = omp_get_num_devices() > 0 ? static_cast<int *>(omp_target_alloc(bytes, device)) : nullptr;
    if (!data) {
        std::fputs("OpenMP has no GPU memory to give\n", stderr);
        return 2;
    }
    for (auto step : {fill, copy, query, share, overrun}) step(data);
    omp_target_free(data, device);
    return failures != 0;
}
