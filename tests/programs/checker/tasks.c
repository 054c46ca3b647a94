/* Races with deferred OpenMP work, which only LLVM's runtime reports. GCC runs the twins alone. */

#include "twins.h"

#include <omphip.h>
#include <stdio.h>
#include <unistd.h>

static char host[SMALL];

#define READ_BACK() CHECK_HIP(hipMemcpy(host, block, 8, hipMemcpyDeviceToHost))

/* libgomp can hang after a `target nowait` outside any team. */
#define IN_TEAM PRAGMA(omp parallel num_threads(2)) PRAGMA(omp single)

MISTAKE(reads_before_a_taskwait) {
    IN_TEAM {
        REGION(block, 8, nowait); /* other */
        usleep(50000);
        if (mended) {
#pragma omp taskwait
        }
        READ_BACK(); /* called: race */
    }
}

/* The region cannot start until the fill has been queued. */
MISTAKE(fills_before_the_region_has_started) {
    IN_TEAM {
        omp_event_handle_t gate = 0;
#pragma omp task detach(gate) depend(out : block[0])
        nothing = 0;
        REGION(block, 8, nowait depend(inout : block[0])); /* other */
        if (mended) {
            omp_fulfill_event(gate);
#pragma omp taskwait
        }
        FILL(stream); /* called: race */
        if (!mended) omp_fulfill_event(gate);
#pragma omp taskwait
    }
}

MISTAKE(waits_for_the_stream_after_creating_the_region) {
    IN_TEAM {
        FILL(stream); /* other */
        if (mended) CHECK_HIP(hipStreamSynchronize(stream));
        REGION(block, 8, nowait); /* called: race */
        CHECK_HIP(hipStreamSynchronize(stream));
    }
}

MISTAKE(waits_for_another_dependence) {
    IN_TEAM {
        REGION(block, 8, nowait depend(out : block[0])); /* other */
#pragma omp taskwait depend(in : block[mended ? 0 : 1])
        LAUNCH(reader, stream, block, 8); /* called: race */
    }
}

/* LLVM aborts at such a wait if a tool has left a word with the thread in an earlier team. */
MISTAKE(a_worker_waits_for_another_dependence) {
    IN_TEAM nothing = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        REGION(block, 8, nowait depend(out : block[0])); /* other */
#pragma omp taskwait depend(in : block[mended ? 0 : 1])
        READ_BACK(); /* called: race */
    }
}

/* The same, in a task that the worker takes up in the team's last barrier. */
MISTAKE(clang_waits_for_another_dependence_as_the_team_ends) {
    int is_done = 0;
#pragma omp parallel num_threads(2)
#pragma omp masked
    {
#pragma omp task
        {
            REGION(block, 8, nowait depend(out : block[0])); /* other */
#pragma omp taskwait depend(in : block[mended ? 0 : 1])
            READ_BACK(); /* called: race */
#pragma omp taskwait
            __atomic_store_n(&is_done, 1, __ATOMIC_RELEASE);
        }
        while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
            usleep(1000);
    }
}

MISTAKE(calls_hip_in_a_task_with_another_dependence) {
    IN_TEAM {
        REGION(block, 8, nowait depend(out : block[0])); /* other */
#pragma omp task depend(in : block[mended ? 0 : 1])
        READ_BACK(); /* called: race */
    }
}

MISTAKE(trusts_a_taskwait_with_a_grandchild) {
    IN_TEAM {
#pragma omp taskgroup
        {
#pragma omp task
            REGION(block, 8, nowait); /* other */
#pragma omp taskwait
            if (!mended) READ_BACK(); /* called: race */
        }
        READ_BACK();
    }
}

MISTAKE(leaves_out_the_barrier) {
#pragma omp parallel num_threads(2)
    {
#pragma omp masked
        REGION(block, 8, nowait); /* other */
        if (mended) {
#pragma omp barrier
        }
#pragma omp masked
        READ_BACK(); /* called: race */
    }
    READ_BACK();
}

MISTAKE(reads_during_an_asynchronous_copy) {
    static char source[8];
    IN_TEAM {
        omp_target_memcpy_async(block, source, 8, 0, 0, 0, omp_get_initial_device(), 0, NULL);
        if (mended) {
#pragma omp taskwait
        }
        READ_BACK(); /* called: race */
    }
}

MISTAKE(follows_another_detached_task) {
    IN_TEAM {
        omp_event_handle_t done = 0;
        FILL(stream); /* other */
#pragma omp task detach(done) depend(out : block[0])
        CHECK_EQ(omphip_stream_fulfill_event(stream, done), OMPHIP_STATUS_SUCCESS);
        REGION(block, 8, nowait depend(in : block[mended ? 0 : 1])); /* called: race */
#pragma omp taskwait
        REGION(block, 8);
    }
}

/* Correct either way. The regions share only the runtime's own variables, such as its heap's. */
MISTAKE(defers_two_regions_that_change_nothing) {
    char *other = omp_target_alloc(SMALL, 0);
    IN_TEAM {
        REGION(block, nothing, nowait);
        REGION(other, nothing, nowait);
    }
    omp_target_free(other, 0);
}

#ifdef __clang__
MISTAKE(clang_leaves_out_interop_use) {
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object)
    FILL(omp_get_interop_ptr(object, omp_ipr_targetsync, NULL)); /* other */
    if (mended) {
#pragma omp interop use(object)
    }
    REGION(block, 8); /* called: race */
#pragma omp interop destroy(object)
    REGION(block, 8);
}

MISTAKE(clang_follows_another_interop_use) {
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object)
    FILL(omp_get_interop_ptr(object, omp_ipr_targetsync, NULL)); /* other */
#pragma omp interop use(object) nowait depend(out : block[0])
    REGION(block, 8, nowait depend(in : block[mended ? 0 : 1])); /* called: race */
#pragma omp taskwait
#pragma omp interop destroy(object)
}
#endif

/* Prints the launch functions, each of which must have a finding. */
MISTAKE(every_launch_function_races) {
    IN_TEAM {
        REGION(block, 8, nowait);
        if (mended) {
#pragma omp taskwait
        }
        const char *name;
        for (int way = 0; (name = launch_in_way(way, block, 8, stream, event)); way++)
            puts(name);
    }
}
