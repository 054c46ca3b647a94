// A consumer that follows a held stream through a detach event.
#ifndef DETACH_H
#define DETACH_H

#include <omphip.hpp>
#include <optional>

#include "held.h"

inline void consume_after_event(const Buffers &buffers, hipStream_t stream) {
    [[maybe_unused]] unsigned char *produced = buffers.produced.data;
    omp_event_handle_t event{};
    std::optional<ReleaseFromAnotherThread> releaser;
#pragma omp task detach(event) depend(out : produced[0]) shared(releaser)
    {
        if (ordered())
            omphip::fulfill_event(stream, event);
        else
            omp_fulfill_event(event);
        // Only now, so that a call which waited for the stream would never return.
        releaser.emplace();
    }
    buffers.consume_nowait();
#pragma omp taskwait
}

#endif
