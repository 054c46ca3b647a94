// The main job, for runs under a profiler.
#include <harness.h>

//@ only: hip>=7.2
CASE(fill) {
    struct buffer buffer = buffer_allocate(64, ORIGIN_TARGET_ALLOC, 0);
    unsigned char bytes[64];
    CHECK_HIP(hipMemset(buffer.data, 7, sizeof bytes));
    buffer_read(&buffer, 0, bytes, sizeof bytes);
    CHECK_FILLED(bytes, 7, sizeof bytes);
    buffer_free(&buffer);
}
