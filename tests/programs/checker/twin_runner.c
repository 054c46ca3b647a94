/* The main function of the programs that twins.h describes. */

#include "twins.h"

#include <string.h>

bool mended;
volatile int nothing;
char *block;
hipStream_t stream, other_stream, non_blocking;
hipEvent_t event, other_event;

static struct twin *twins;

void register_twin(struct twin *twin) {
    twin->next = twins;
    twins = twin;
}

static void run(const struct twin *twin, bool is_last) {
    static char zeros[SMALL];
    if (before_each) before_each();
    CHECK((block = omp_target_alloc(SMALL, 0)));
    CHECK_EQ(omp_target_memcpy(block, zeros, SMALL, 0, 0, 0, omp_get_initial_device()), 0);
    CHECK_HIP(hipStreamCreate(&stream));
    CHECK_HIP(hipStreamCreate(&other_stream));
    CHECK_HIP(hipStreamCreateWithFlags(&non_blocking, hipStreamNonBlocking));
    CHECK_HIP(hipEventCreate(&event));
    CHECK_HIP(hipEventCreate(&other_event));
    twin->run();
#pragma omp taskwait
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipEventDestroy(event));
    CHECK_HIP(hipEventDestroy(other_event));
    CHECK_HIP(hipStreamDestroy(stream));
    CHECK_HIP(hipStreamDestroy(other_stream));
    CHECK_HIP(hipStreamDestroy(non_blocking));
    omp_target_free(block, 0);
    if (after_each) after_each(is_last);
}

int main(int argc, char **argv) {
    for (int argument = 1; argument < argc; argument++) {
        const struct twin *twin = twins;
        while (twin && strcmp(twin->name, argv[argument]) != 0)
            twin = twin->next;
        if (twin)
            run(twin, argument == argc - 1);
        else if (strcmp(argv[argument], "mended") == 0)
            mended = true;
        else
            FAIL("no mistake is named %s", argv[argument]);
    }
    return 0;
}
