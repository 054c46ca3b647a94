/* Wrapped calls while other threads hold the loader's locks, in a program that has no GPU. */
//@ compilers: gcc
//@ openmp: host
//@ hip: none
//@ flags: -D_GNU_SOURCE
//@ library: busy_constructor.c
//@ env: OMP_TARGET_OFFLOAD=disabled
//@ timeout: 20
//@ without-shim: passes
#include <check.h>

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

CASE(a_constructor_waits_for_another_threads_first_call) {
    void *library = dlopen(getenv("LIBRARY_busy_constructor"), RTLD_NOW);
    CHECK(library != NULL);
    CHECK_EQ(*(int *)dlsym(library, "allocations"), 1);
}

static atomic_int is_listing, is_over;

static int stay_listing(struct dl_phdr_info *module, size_t size, void *data) {
    (void)module, (void)size, (void)data;
    for (is_listing = 1; !is_over;)
        usleep(100);
    return 1;
}

static void *list_modules(void *nothing) {
    dl_iterate_phdr(stay_listing, NULL);
    return nothing;
}

static pthread_t start_listing(void) {
    pthread_t lister;
    CHECK_EQ(pthread_create(&lister, NULL, list_modules, NULL), 0);
    while (!is_listing)
        usleep(100);
    return lister;
}

CASE(a_first_call_while_another_thread_lists_the_modules) {
    const int host = omp_get_initial_device();
    const pthread_t lister = start_listing();
    omp_target_free(NULL, host);
    is_over = 1;
    pthread_join(lister, NULL);
}

CASE(a_child_inherits_the_lock_of_the_list_before_any_runtime_starts) {
    const int host = omp_get_initial_device();
    const pthread_t lister = start_listing();
    const pid_t child = fork();
    if (child == 0)
        _exit(omp_target_alloc(8, host) ? 4 : 1);
    int status = 0;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 4 << 8);
    is_over = 1;
    pthread_join(lister, NULL);
}
