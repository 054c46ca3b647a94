/* A long correct run, which prints by how many bytes its memory has grown. LAUNCHES sets its length. */

#include "twins.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { BATCH = 50 };

static long resident_bytes(void) {
    long pages = 0, resident = 0, shared = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    malloc_trim(0);
    CHECK(sizes && fscanf(sizes, "%ld %ld %ld", &pages, &resident, &shared) == 3 && fclose(sizes) == 0);
    return (resident - shared) * 4096;
}

/* Each batch has kernels at ever new offsets, events, a deferred region and a map. */
static void launch(long count) {
    static char mapped[64];
    static long offset;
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

MISTAKE(launches_for_long) {
    const char *setting = getenv("LAUNCHES");
    const long count = setting ? atol(setting) : 10000;
    /* A huge page would add 2 MiB at once. */
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    /* The pages of a queue become resident as its 16,384 packets are first used. */
    launch(20000);
    const long before = resident_bytes();
    launch(count);
    printf("%ld\n", resident_bytes() - before);
}
