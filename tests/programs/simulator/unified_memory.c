// `requires unified_shared_memory` on the simulated APU.
//@ needs: simulator
//@ compilers: clang gcc
//@ bars: apu
//@ hip: none
// GCC 14 offers no GPU to such a program.
//@ only: clang|hip>=6
#include <check.h>

#include <omp.h>
#include <stdlib.h>

#pragma omp requires unified_shared_memory

int total = 5;
#pragma omp declare target link(total)

CASE(regions_follow_host_pointers) {
    struct link {
        struct link *next;
        int value;
    } last = {NULL, 30}, *first = malloc(sizeof *first);
    *first = (struct link){&last, 7};
    int on_host = 1;
#pragma omp target map(on_host, total)
    {
        on_host = omp_is_initial_device();
        for (struct link *link = first; link; link = link->next)
            total += link->value++;
    }
    CHECK(!on_host);
    CHECK_EQ(total, 42);
    CHECK_EQ(last.value, 31);
}
