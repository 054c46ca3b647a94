// A library that does the process's first GPU work while the loader's lock is held.
//@ openmp: none
#include <hip/hip_runtime_api.h>

extern "C" {
int filled_by_constructor;
}

__attribute__((constructor)) static void fill() {
    void *memory;
    if (hipMalloc(&memory, sizeof(int)) != hipSuccess ||
        hipMemset(memory, 1, sizeof(int)) != hipSuccess ||
        hipMemcpy(&filled_by_constructor, memory, sizeof(int), hipMemcpyDeviceToHost) != hipSuccess)
        filled_by_constructor = -1;
}
