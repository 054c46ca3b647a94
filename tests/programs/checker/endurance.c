/* A long correct run. LAUNCHES sets its length. */

#include "twins.h"

#include <stdlib.h>

enum { BATCH = 50 };

/* Each batch has kernels at ever new offsets, events, a deferred region and a map. */
MISTAKE(launches_for_long) {
    static char mapped[64];
    const long count = atol(getenv("LAUNCHES"));
    long offset = 0;
    for (long done = 0; done < count; done += BATCH) {
        for (int i = 1; i < BATCH; i++) {
            LAUNCH(writer, i % 2 ? stream : NULL, block + offset++ % SMALL, nothing);
            CHECK_HIP(hipEventRecord(event, stream));
        }
        CHECK_HIP(hipDeviceSynchronize());
        REGION(block, nothing, nowait depend(out : block[offset % SMALL]) map(to : mapped));
#pragma omp taskwait
    }
}
