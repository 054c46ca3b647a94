// Choosing when calls return: by `omphip_set_async_mode`, and by a stream from `omphip_stream_create`.
//@ shim: link
//@ source: ../hazards/hold.c
//@ flags: -D_GNU_SOURCE
//@ bars: large
//@ misuse
#include "../hazards/hold.h"

#include <harness.h>

#include <cstring>
#include <omphip.hpp>

namespace {

// Without omphip such a copy is complete on return on every HIP but 6.0.
constexpr size_t SIZE = 1 << 16;

// A call that is expected to return first would never return if it waited.
void check_copy(hipStream_t stream, bool is_complete) {
    const Buffer block(pattern(SIZE));
    unsigned char *pinned = nullptr;
    CHECK_HIP(hipHostMalloc(reinterpret_cast<void **>(&pinned), SIZE, 0));
    std::memset(pinned, 0, SIZE);
    hold_stream(stream);
    if (is_complete)
        release_when_waited_for();
    CHECK_HIP(hipMemcpyAsync(pinned, block.data, SIZE, hipMemcpyDeviceToHost, stream));
    CHECK_SAME(Bytes(pinned, pinned + SIZE), is_complete ? pattern(SIZE) : Bytes(SIZE, 0));
    end_hold();
    CHECK_SAME(Bytes(pinned, pinned + SIZE), pattern(SIZE));
    CHECK_HIP(hipHostFree(pinned));
}

} // namespace

CASE(a_program_chooses_the_mode) {
    CHECK_EQ(omphip::get_async_mode(), OMPHIP_ASYNC_MODE_SAFE);
    for (const auto mode : {OMPHIP_ASYNC_MODE_SAFE, OMPHIP_ASYNC_MODE_ASYNC, OMPHIP_ASYNC_MODE_BLOCK,
                            OMPHIP_ASYNC_MODE_NATIVE, OMPHIP_ASYNC_MODE_SAFE}) {
        omphip::set_async_mode(mode);
        CHECK_EQ(omphip::get_async_mode(), mode);
        check_copy(nullptr, mode == OMPHIP_ASYNC_MODE_SAFE || mode == OMPHIP_ASYNC_MODE_BLOCK);
    }
}

//@ env: OMPHIP_ASYNC=async
CASE(the_call_replaces_the_variable_and_refuses_nonsense) {
    CHECK_EQ(omphip_set_async_mode(99), OMPHIP_STATUS_INVALID_ARGUMENT);
    CHECK(std::strstr(omphip_last_message(), "99"));
    CHECK_EQ(omphip_get_async_mode(nullptr), OMPHIP_STATUS_INVALID_ARGUMENT);
    CHECK_EQ(omphip::get_async_mode(), OMPHIP_ASYNC_MODE_ASYNC);
    check_copy(nullptr, false);
    omphip::set_async_mode(OMPHIP_ASYNC_MODE_SAFE);
    check_copy(nullptr, true);
}

CASE(omphips_own_streams_never_wait) {
    hipStream_t stream = nullptr;
    omphip::check(omphip_stream_create(0, &stream));
    check_copy(stream, false);
    omphip::check(omphip_stream_destroy(stream));
    check_copy(nullptr, true);
}
