// A whole application in a shared library: its offload code and its HIP calls.
#include <exercise.h>

extern "C" void run_application() {
    for (const auto origin : {ORIGIN_HIP_MALLOC, ORIGIN_TARGET_ALLOC, ORIGIN_MAP, ORIGIN_GLOBAL}) {
        const Buffer buffer(400, origin);
        exercise_device_memory(buffer.data, buffer.size, 1);
        CHECK_SAME(buffer.read(), pattern(buffer.size, 1));
        if (buffer.exact_bounds)
            check_bounds(buffer.base, buffer.block_size);
    }
}
