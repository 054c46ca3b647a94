/* A child of `fork` that ends with `exit`. It uses no GPU, whose runtimes do not survive that. */

//@ openmp: host
//@ hip: none

#include <omp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    const int host = omp_get_initial_device();
    omp_target_free(omp_target_alloc(8, host), host);
    const pid_t child = fork();
    if (child == 0)
        exit(0);
    int status;
    return waitpid(child, &status, 0) != child || status != 0;
}
