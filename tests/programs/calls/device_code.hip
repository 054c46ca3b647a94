#include <hip/hip_runtime.h>

#include "device_code.h"

__device__ unsigned char device_variable[BLOCK_SIZE];
__device__ unsigned char spare_device_variable[BLOCK_SIZE];
__constant__ unsigned char constant_variable[BLOCK_SIZE];

texture<unsigned, 1, hipReadModeElementType> texels;

// The linker's name for the first byte of the program.
extern "C" const char __executable_start[];

extern "C" __global__ void read_constant(unsigned char *to) {
    for (size_t i = threadIdx.x; i < BLOCK_SIZE; i += 64)
        to[i] = constant_variable[i];
}

__global__ void fetch(unsigned *to, hipTextureObject_t texture) {
    to[threadIdx.x] = tex1Dfetch<unsigned>(texture, threadIdx.x);
}

void *symbol_of(HipVariable variable) {
    void *const symbols[] = {device_variable, spare_device_variable, constant_variable};
    return symbols[static_cast<int>(variable)];
}

void read_constant_in_kernel(unsigned char *to) {
    read_constant<<<1, 64>>>(to);
    CHECK_HIP(hipDeviceSynchronize());
}

textureReference *program_texture() { return &texels; }

// Loads this file's own device code again, as a module. Its bundle starts on a page of the program.
static hipModule_t load_module() {
    constexpr char MAGIC[] = "__CLANG_OFFLOAD_BUNDLE__";
    const char *bundle = __executable_start;
    while (__builtin_memcmp(bundle, MAGIC, sizeof MAGIC - 1) != 0)
        bundle += 4096;
    hipModule_t module;
    CHECK_HIP(hipModuleLoadData(&module, bundle));
    return module;
}

textureReference *module_texture() {
    textureReference *reference = nullptr;
    CHECK_HIP(hipModuleGetTexRef(&reference, load_module(), "texels"));
    return reference;
}

const void *constant_reader() { return reinterpret_cast<const void *>(read_constant); }

hipFunction_t module_constant_reader() {
    hipFunction_t function;
    CHECK_HIP(hipModuleGetFunction(&function, load_module(), "read_constant"));
    return function;
}

void fetch_texels(unsigned *to, hipTextureObject_t texture, int count) {
    fetch<<<1, count>>>(to, texture);
    CHECK_HIP(hipDeviceSynchronize());
}
