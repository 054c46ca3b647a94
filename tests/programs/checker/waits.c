/* Uses the GPU, and then waits to be stopped. */

#include <hip/hip_runtime_api.h>
#include <omp.h>
#include <unistd.h>

int main(void) {
    void *block = omp_target_alloc(64, 0);
    /* The link must keep HIP, but without omphip the call might crash. */
    if (block == NULL)
        return hipMemset(block, 0, 64);
    for (;;)
        pause();
}
