// HIP memory that is not an allocation, in a process without OpenMP.
//@ openmp: none
//@ shim: link
//@ only: hip5.2|hip7.2
#include <hip/hip_runtime.h>
#include <hip_status.h>

#include "statuses.h"

__device__ int table[100];

CASE(a_device_variable_is_not_freed) {
    void *address;
    omphip_pointer_info info;
    CHECK_FAILS(omphip_check_active(), NO_RUNTIME, "OpenMP");
    CHECK_HIP(hipGetSymbolAddress(&address, HIP_SYMBOL(table)));
    CHECK_OK(omphip_query_pointer(address, &info));
    CHECK_EQ(info.owner, OMPHIP_OWNER_HIP);
    CHECK_EQ(info.kind, OMPHIP_KIND_DEVICE);
    CHECK_EQ(info.size, sizeof table);
    CHECK_EQ(info.hip_device, 0);
    CHECK_EQ(info.openmp_device, OMPHIP_NO_DEVICE);
    CHECK_FAILS(omphip_free(address), NOT_FREEABLE, "device variable");

    CHECK_HIP(hipMalloc(&address, 100));
    CHECK_OK(omphip_free(address));
    CHECK_FAILS(omphip_free(address), UNKNOWN_POINTER, "no live allocation");
}
