/* A long correct run, in which the checker's memory must not grow. LAUNCHES sets its length. */

#include "twins.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 50 };

/* Each batch has kernels at ever new offsets, events, a deferred region and a map. */
static void launch(long count) {
    static char mapped[64];
    static long offset;
    for (long done = 0; done < count; done += BATCH) {
        for (int i = 1; i < BATCH; i++) {
            LAUNCH(writer, i % 2 ? stream : non_blocking, block + offset++ % SMALL, nothing);
            CHECK_HIP(hipEventRecord(event, stream));
        }
        CHECK_HIP(hipDeviceSynchronize());
        REGION(block, nothing, nowait depend(out : block[offset % SMALL]) map(to : mapped));
#pragma omp taskwait
    }
}

MISTAKE(launches_for_long) {
    const char *setting = getenv("LAUNCHES");
    const long count = setting ? atol(setting) : 10000;
    launch(5000);
    const long before = mallinfo2().uordblks + mallinfo2().hblkhd;
    launch(count);
    const long growth = mallinfo2().uordblks + mallinfo2().hblkhd - before;
    printf("the heap grew by %ld bytes in %ld launches\n", growth, count);
    /* The runtimes' pools vary by tens of KiB. One small allocation for each launch is more. */
    CHECK_LE(growth, 256 << 10);
}
