// The API's streams, and detach events that a stream fulfils.
//@ compilers: clang gcc
//@ shim: link
//@ needs: simulator
#include <dlfcn.h>
#include <omphip.hpp>
#include <optional>

#include "../api/statuses.h"
#include "detach.h"

//@ variant: one_thread TEAM=1
//@ variant: sleeping_team TEAM=3 OMP_WAIT_POLICY=passive
//@ variant: unordered TEAM=1 UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
//@ variant[hip6.4]: both_runtimes TEAM=1 BOTH_RUNTIMES=1
CASE(a_stream_fulfils_a_detach_event) {
    if (std::getenv("BOTH_RUNTIMES")) {
        CHECK(dlopen("libgomp.so.1", RTLD_LAZY));
        CHECK(dlopen("libomp.so.5", RTLD_LAZY));
    }
    Buffers buffers;
    omphip::stream own(0);
    for (hipStream_t stream : {own.get(), hipStream_t{}}) {
        buffers.produced.fill(stale);
        in_team([&] {
            hold_fill(buffers.produced, stream);
            consume_after_event(buffers, stream);
        });
        buffers.check();
    }
}

//@ variant: ordered
//@ variant: unordered UNORDERED=1
//@ status[unordered]: 10
//@ misuse[unordered]
CASE(a_scoped_stream_waits_at_its_end) {
    Buffers buffers;
    omphip::stream outliving;
    std::optional<ReleaseFromAnotherThread> releaser;
    {
        omphip::stream stream(0);
        hold_fill(buffers.produced, stream);
        releaser.emplace();
        if (!ordered()) outliving = std::move(stream);
    }
    buffers.consume();
    buffers.check();
}

CASE(a_captured_stream_is_refused_and_its_capture_survives) {
    Buffers buffers;
    omphip::stream stream(0);
    hipGraph_t graph;
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK_HIP(hipMemsetAsync(buffers.produced.data, fresh, size, stream));
    omp_event_handle_t event{};
#pragma omp task detach(event) shared(stream)
    {
        CHECK_FAILS(omphip_stream_fulfill_event(stream, event), INVALID_ARGUMENT, "captured");
        omp_fulfill_event(event);
    }
#pragma omp taskwait
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    size_t nodes = 0;
    CHECK_HIP(hipGraphGetNodes(graph, nullptr, &nodes));
    CHECK_EQ(nodes, 1);
}

// HIP 7 no longer checks a handle before it reads through it.
//@ only: hip6.4
CASE(an_event_that_hip_refuses_stays_with_the_caller) {
    const hipStream_t destroyed = omphip::stream(0).get();
    bool followed = false;
    omp_event_handle_t event{};
#pragma omp task detach(event) depend(out : followed)
    {
        CHECK_FAILS(omphip_stream_fulfill_event(destroyed, event), HIP_ERROR,
                    "hipStreamAddCallback failed with HIP error 709 (hipErrorContextIsDestroyed)");
        omp_fulfill_event(event);
    }
#pragma omp task depend(in : followed) shared(followed)
    followed = true;
#pragma omp taskwait
    CHECK(followed);
}
