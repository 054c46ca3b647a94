// A library with GPU memory of its own: a static object's block, and a `declare target` array.
// It does without the harness's regions, because GCC cannot load two images that both call OpenMP
// routines on the device.
#include "resident.h"

#include <hip_status.h>

#include <cstdio>
#include <omp.h>

#pragma omp begin declare target
unsigned char resident_array[RESIDENT_SIZE];
#pragma omp end declare target

namespace {

const unsigned char mark = 0x44;

class Workspace {
  public:
    Workspace() : data(omp_target_alloc(RESIDENT_SIZE, 0)) {
        CHECK_GE(omp_get_num_devices(), 1);
        if (while_loading)
            while_loading();
        if (shim_is_on()) {
            size_t size = 0;
            void *base = nullptr;
            CHECK_HIP(hipMemset(data, mark, 1));
            CHECK_HIP(hipMemGetAddressRange(&base, &size, data));
            CHECK_EQ(size, RESIDENT_SIZE);
        } else {
            CHECK_EQ(omp_target_memcpy(data, &mark, 1, 0, 0, 0, omp_get_initial_device()), 0);
        }
    }

    ~Workspace() {
        omp_target_free(data, 0);
        std::puts("workspace freed");
    }

    void *const data;
};

const Workspace workspace;

} // namespace

void *resident_device_array(void) {
    const unsigned char *const data = static_cast<unsigned char *>(workspace.data);
    uintptr_t address = 0;
#pragma omp target is_device_ptr(data) map(from : address)
    {
        resident_array[0] += data[0];
        address = reinterpret_cast<uintptr_t>(resident_array);
    }
    CHECK_NE(address, resident_array);
    unsigned char first = 0;
    void *const array = reinterpret_cast<void *>(address);
    CHECK_EQ(omp_target_memcpy(&first, array, 1, 0, 0, omp_get_initial_device(), 0), 0);
    CHECK_EQ(first, mark);
    return array;
}
