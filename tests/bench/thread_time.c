/* Preloaded into a program, this prints the CPU time of the thread that ends it, as a sample. */

//@ shared
//@ openmp: none
//@ hip: none

#include <stdio.h>
#include <time.h>

__attribute__((destructor)) static void print_thread_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    printf("thread time %.0f\n", used.tv_sec * 1e9 + used.tv_nsec);
}
