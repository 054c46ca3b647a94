/* A HIP fill of plain host memory, which is what a zero-copy map is. It has no OpenMP runtime of its own. */

//@ openmp: none

#include <hip/hip_runtime_api.h>
#include <stdlib.h>

int main(void) {
    enum { SIZE = 5000 };
    unsigned char *bytes = calloc(SIZE + 1, 1);
    const int is_right = hipMemset(bytes, 9, SIZE) == hipSuccess && bytes[SIZE - 1] == 9 && bytes[SIZE] == 0;
    free(bytes);
    return !is_right;
}
