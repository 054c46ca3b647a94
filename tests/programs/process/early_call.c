/* A library's constructor has called a function, and the checker still sees its later calls. */
//@ link-library: early_caller.c
//@ only: hip7.2
#include <harness.h>

extern int early_status;

//@ env: OMPHIP_CHECK=1
//@ stderr-once: out-of-bounds: hipMemsetAsync
CASE(a_call_before_the_constructor_blinds_nothing) {
    CHECK_NE(early_status, -1);
    struct buffer buffer = buffer_allocate(1000, ORIGIN_TARGET_ALLOC, 0);
    CHECK_HIP(hipMemset(buffer.data, 0, 1000));
    CHECK_STATUS(hipMemsetAsync(buffer.data, 0, 2000, NULL), hipErrorInvalidValue);
    buffer_free(&buffer);
}
