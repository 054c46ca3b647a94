/* Loads the libraries part0.so and on, as many as its first argument says, from the folder in its
 * second. With LIBRARY it is such a part, which calls HIP. */
//@ openmp: none
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef LIBRARY
int clear(void *block) { return hipMemset(block, 0, 1); }
#else
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
    int devices;
    if (argc < 3 || hipGetDeviceCount(&devices) != hipSuccess) return 1;
    const double start = now();
    for (int part = 0; part < atoi(argv[1]); part++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/part%d.so", argv[2], part);
        if (!dlopen(path, RTLD_NOW)) return 1;
    }
    printf("%.0f\n", now() - start);
}
#endif
