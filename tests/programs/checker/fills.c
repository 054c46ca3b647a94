/* Makes 200 fills. With an argument it then pauses, makes one more call, and crashes. */

#include <hip/hip_runtime_api.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, __attribute__((unused)) char **argv) {
    void *block = omp_target_alloc(100, 0);
    int status = 0;
    for (int round = 0; round < 200; round++)
        status |= hipMemset(block, 0, 100);
    if (argc > 1 && usleep(100000) == 0 && hipDeviceSynchronize() == hipSuccess) abort();
    omp_target_free(block, 0);
    return status;
}
