/* Races on an APU, where a map is the host's own memory. */

#include "twins.h"

MISTAKE(a_region_overtakes_a_fill_of_a_map) {
    static char mapped[SMALL];
    char *x = mapped, got = 0;
#pragma omp target data map(tofrom : x[0 : SMALL])
    {
        CHECK_HIP(hipMemsetAsync(x, 1, SMALL, stream)); /* other */
        if (mended) CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target map(from : got) /* called: race */
        got = x[0];
        CHECK_HIP(hipStreamSynchronize(stream));
    }
    CHECK(got == 1 || !mended);
}

MISTAKE(a_region_overtakes_a_kernel_on_a_map) {
    static char mapped[SMALL];
    char *x = mapped;
#pragma omp target data map(tofrom : x[0 : SMALL])
    {
        LAUNCH(writer, stream, x, 100); /* other */
        REGION(x + (mended ? 100 : 99), 8); /* called: race */
        CHECK_HIP(hipStreamSynchronize(stream));
    }
}
