// `omp interop`, in a program that only has the shim preloaded.
//@ needs: simulator
#include <tuple>

#include "../api/statuses.h"
#include "held.h"

static hipStream_t stream_of(omp_interop_t interop) {
    void *stream = omp_get_interop_ptr(interop, omp_ipr_targetsync, nullptr);
    CHECK(stream);
    return static_cast<hipStream_t>(stream);
}

static omp_interop_t make_interop() {
    omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop)
    return interop;
}

// The code that a getter leaves. GCC and LLVM declare its type differently.
template <class Value, class Code>
static int code_of(Value (*getter)(omp_interop_t, omp_interop_property_t, Code *),
                   omp_interop_t interop, int property) {
    Code code = static_cast<Code>(omp_irc_other);
    const Value value = getter(interop, static_cast<omp_interop_property_t>(property), &code);
    CHECK(code == omp_irc_success || !value);
    return code;
}

// GCC's own interop objects are the control, and must give these answers with the shim too.
//@ compilers: clang gcc
//@ only: clang|hip6.4
//@ without-shim[clang]: fails
//@ without-shim[gcc]: passes
CASE(getters) {
    omp_interop_t interop = make_interop();
    CHECK_HIP(hipStreamSynchronize(stream_of(interop)));
    CHECK_EQ(omp_get_num_interop_properties(interop), 0);
    CHECK_EQ(omp_get_interop_int(interop, omp_ipr_fr_id, nullptr), omp_ifr_hip);
    CHECK_TEXT(omp_get_interop_str(interop, omp_ipr_fr_name, nullptr), "hip");
    CHECK_EQ(omp_get_interop_int(interop, omp_ipr_vendor, nullptr), 1);
    CHECK_TEXT(omp_get_interop_str(interop, omp_ipr_vendor_name, nullptr), "amd");
    CHECK(omp_get_interop_ptr(interop, omp_ipr_device_context, nullptr));

    const int none = omp_irc_no_value, number = omp_irc_type_int, pointer = omp_irc_type_ptr,
              text = omp_irc_type_str;
    const struct {
        const char *name, *type;
        int code;
    } properties[] = {{"fr_id", "omp_interop_fr_t", number},
                      {"fr_name", "const char *", text},
                      {"vendor", "int", number},
                      {"vendor_name", "const char *", text},
                      {"device_num", "int", number},
                      {"platform", "N/A", none},
                      {"device", "hipDevice_t", number},
                      {"device_context", "hipCtx_t", pointer},
                      {"targetsync", "hipStream_t", pointer}};
    int id = omp_ipr_fr_id;
    for (const auto &[name, type, code] : properties) {
        const auto property = static_cast<omp_interop_property_t>(id--);
        CHECK_TEXT(omp_get_interop_name(interop, property), name);
#ifndef __clang__
        // GCC 16 misnames the type of the one, and calls the other a string in one getter.
        if (property == omp_ipr_fr_id || property == omp_ipr_vendor) continue;
#endif
        CHECK_TEXT(omp_get_interop_type_desc(interop, property), type);
        CHECK_EQ(code_of(omp_get_interop_int, interop, property), code == number ? 0 : code);
        CHECK_EQ(code_of(omp_get_interop_ptr, interop, property), code == pointer ? 0 : code);
        CHECK_EQ(code_of(omp_get_interop_str, interop, property), code == text ? 0 : code);
    }
    for (int outside : {0, omp_ipr_first - 1}) {
        CHECK_EQ(code_of(omp_get_interop_int, interop, outside), omp_irc_out_of_range);
        CHECK(!omp_get_interop_name(interop, static_cast<omp_interop_property_t>(outside)));
    }
    for (int code = omp_irc_type_str; code <= omp_irc_no_value; ++code)
        CHECK(omp_get_interop_rc_desc(interop, static_cast<omp_interop_rc_t>(code)));

#pragma omp interop destroy(interop)
    CHECK_EQ(code_of(omp_get_interop_ptr, omp_interop_t{}, omp_ipr_targetsync), omp_irc_empty);
}

#ifdef __clang__
// HIP 7 no longer checks a handle before it reads through it.
static void check_destroyed(hipStream_t stream) {
    if (!HIP_AT_LEAST(7, 0)) CHECK_NE(hipStreamQuery(stream), hipSuccess);
}

//@ gpus: 3
//@ env: HIP_VISIBLE_DEVICES=1,2,0
CASE(the_stream_is_on_the_named_device) {
    omp_interop_t named = omp_interop_none, by_default = omp_interop_none;
    omp_set_default_device(2);
    CHECK_HIP(hipSetDevice(0));
#pragma omp interop init(targetsync : named) device(0)
#pragma omp interop init(target, targetsync : by_default)
    int current = -1;
    CHECK_HIP(hipGetDevice(&current));
    CHECK_EQ(current, 0);

    for (auto [interop, gpu, hip_device] : {std::tuple{named, 0, 2}, {by_default, 2, 1}}) {
        CHECK_EQ(omp_get_interop_int(interop, omp_ipr_device_num, nullptr), gpu);
        CHECK_EQ(omp_get_interop_int(interop, omp_ipr_device, nullptr), hip_device);
        Buffer buffer(Bytes(size, stale), ORIGIN_TARGET_ALLOC, gpu);
        hold_fill(buffer, stream_of(interop));
        CHECK_EQ(SIMULATOR(simgpu_count)(gpu, SIMGPU_KERNELS_HELD), 1);
        ReleaseFromAnotherThread releaser;
        omp_interop_t object = interop;
#pragma omp interop destroy(object)
        CHECK_SAME(buffer.read(), Bytes(size, fresh));
    }
}

//@ variant: ordered
//@ variant: unordered UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
CASE(use_waits_for_the_stream) {
    Buffers buffers;
    omp_interop_t interop = make_interop();
    hold_fill(buffers.produced, stream_of(interop));
    ReleaseFromAnotherThread releaser;
    if (ordered()) {
#pragma omp interop use(interop)
    }
    buffers.consume();
    buffers.check();
}

//@ variant: ordered
//@ variant: unordered UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
CASE(destroy_waits_for_the_stream) {
    Buffers buffers;
    omp_interop_t interop = make_interop();
    const hipStream_t stream = stream_of(interop);
    hold_fill(buffers.produced, stream);
    ReleaseFromAnotherThread releaser;
    if (ordered()) {
#pragma omp interop destroy(interop)
    }
    buffers.consume();
    buffers.check();
    CHECK(interop == omp_interop_none);
    check_destroyed(stream);
}

// The producer is a held target region, and the consumer a copy on the stream.
template <class Construct> static void stream_follows_a_task(Construct construct) {
    Buffers buffers;
    unsigned char *produced = buffers.produced.data;
    omp_interop_t interop = make_interop();
    hold([&] {
#pragma omp target nowait depend(out : produced[0]) is_device_ptr(produced)
        for (int i = 0; i < size; ++i) produced[i] = fresh;
    });
    ReleaseFromAnotherThread releaser;
    if (ordered()) construct(interop, produced);
    const hipStream_t stream = interop ? stream_of(interop) : nullptr;
    CHECK_HIP(hipMemcpyAsync(buffers.consumed.data, produced, size, hipMemcpyDefault, stream));
    CHECK_HIP(hipStreamSynchronize(stream));
    buffers.check();
#pragma omp taskwait
}

#define STREAM_FOLLOWS_A_TASK(...)                                                                 \
    stream_follows_a_task([](omp_interop_t &o, unsigned char *produced) {                          \
        HARNESS_PRAGMA(omp interop __VA_ARGS__ depend(in : produced[0]))                           \
    })

//@ variant: ordered
//@ variant: unordered UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
CASE(the_stream_follows_the_dependences) {
    STREAM_FOLLOWS_A_TASK(init(targetsync : o));
    STREAM_FOLLOWS_A_TASK(init(targetsync : o) nowait);
    STREAM_FOLLOWS_A_TASK(init(target, targetsync : o));
    STREAM_FOLLOWS_A_TASK(use(o));
    STREAM_FOLLOWS_A_TASK(use(o) nowait);
    STREAM_FOLLOWS_A_TASK(destroy(o));
}

// The release starts after the construct, so one that waited for the stream would never return.
//@ variant: no_team
//@ variant: sleeping_team TEAM=3 OMP_WAIT_POLICY=passive
//@ variant: unordered UNORDERED=1
//@ variant: unordered_destroy UNORDERED=1 ONLY_DESTROY=1
//@ status[unordered|unordered_destroy]: 10
//@ misuse[unordered|unordered_destroy]
CASE(nowait_returns_and_dependent_tasks_follow_the_stream) {
    Buffers buffers;
    omp_interop_t interop = make_interop();
    const hipStream_t stream = stream_of(interop);
    for (bool destroy : {false, true}) {
        if (!destroy && std::getenv("ONLY_DESTROY")) continue;
        buffers.produced.fill(stale);
        in_team([&] {
            hold_fill(buffers.produced, stream);
            unsigned char *produced = buffers.produced.data;
            if (ordered() && destroy) {
#pragma omp interop destroy(interop) nowait depend(out : produced[0])
                CHECK(interop == omp_interop_none);
            } else if (ordered()) {
#pragma omp interop use(interop) nowait depend(out : produced[0])
            }
            buffers.consume_nowait();
            ReleaseFromAnotherThread releaser;
#pragma omp taskwait
        });
        buffers.check();
    }
    check_destroyed(stream);
}

//@ variant: ordered
//@ variant: unordered UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
CASE(taskwait_follows_nowait_without_dependences) {
    Buffers buffers;
    omp_interop_t interop = make_interop();
    hold_fill(buffers.produced, stream_of(interop));
    if (ordered()) {
#pragma omp interop use(interop) nowait
    }
    ReleaseFromAnotherThread releaser;
#pragma omp taskwait
    buffers.consume();
    buffers.check();
}

// The kernel is still in flight when the exit handlers start.
//@ variant: use
//@ variant: destroy DESTROY=1
CASE(the_program_ends_without_waiting_for_nowait) {
    static const Buffer *buffer = new Buffer(size, ORIGIN_HIP_MALLOC);
    omp_interop_t interop = make_interop();
    hold_fill(*buffer, stream_of(interop));
#pragma omp interop use(interop) nowait depend(out : buffer)
    if (std::getenv("DESTROY")) {
#pragma omp interop destroy(interop) nowait depend(out : buffer)
    }
    new ReleaseFromAnotherThread;
}

// Nothing is held, so that events are fulfilled before, while and after their tasks run.
CASE(threads_take_turns_with_their_own_streams) {
    constexpr int rounds = 20;
#pragma omp parallel num_threads(4)
    {
        Buffer first(Bytes(size, 0)), second(size);
        unsigned char *a = first.data, *b = second.data;
        for (int round = 0; round < rounds; ++round) {
            omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop) depend(inout : a[0])
            CHECK_HIP(hipMemcpyAsync(b, a, size, hipMemcpyDefault, stream_of(interop)));
#pragma omp interop destroy(interop) nowait depend(inout : a[0])
#pragma omp target nowait depend(inout : a[0]) is_device_ptr(a, b)
            for (int i = 0; i < size; ++i) a[i] = b[i] + 1;
        }
#pragma omp taskwait
        CHECK_SAME(first.read(), Bytes(size, rounds));
    }
}
#endif
