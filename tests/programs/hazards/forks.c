/* A child of `fork` inherits every lock that another thread held, and no GPU. */
#include "steps.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void check_ends_with(pid_t child, int expected) {
    int status = 0;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status));
    CHECK_EQ(WEXITSTATUS(status), expected);
}

/* A call that the runtime turns away before it takes a lock, and for which the parent's shim
 * would take its own. HIP 5.2 locks on entry to any call. */
static int pass_through_the_shim(void *unadopted) {
    if (HIP_AT_LEAST(5, 5))
        return hipPointerGetAttributes(NULL, unadopted) == hipErrorInvalidValue;
    omp_target_free(NULL, 0);
    return 1;
}

static atomic_int rounds, is_over;

static void *work(void *argument) {
    while (!is_over) {
        struct buffer buffer = new_buffer(UNCACHED + (size_t)argument);
        check_record(&buffer);
        if (rounds++ % 16 == 0)
            use(&buffer, 5);
        buffer_free(&buffer);
    }
    return NULL;
}

//@ origins: target_alloc
//@ env: OMPHIP_LOG=debug OMPHIP_PARK_LIMIT=20K
//@ stderr[target_alloc]: released
//@ only: clang|target_alloc
CASE(forks_while_other_threads_work_and_log) {
    warm_up(0);
    struct buffer unused = new_buffer(UNCACHED);
    const pthread_t workers[] = {start_thread(work, (void *)1), start_thread(work, (void *)2)};
    for (int i = 0; i < 20; i++) {
        for (const int before = rounds; rounds == before;)
            usleep(100);
        const pid_t child = fork();
        CHECK_GE(child, 0);
        if (child == 0 && i % 2) {
            execl("/bin/sh", "sh", "-c", "exit 3", NULL);
        } else if (child == 0) {
            _exit(pass_through_the_shim(unused.data) ? 4 : 1);
        }
        check_ends_with(child, i % 2 ? 3 : 4);
    }
    is_over = 1;
    for (size_t i = 0; i < COUNT(workers); i++)
        join_thread(workers[i]);
    buffer_free(&unused);
}

/* Declared by hand, since <link.h> has it only under _GNU_SOURCE. */
int dl_iterate_phdr(int (*visit)(void *, size_t, void *), void *data);

static atomic_int is_listing;

static int stay_listing(void *module, size_t size, void *data) {
    (void)module, (void)size, (void)data;
    for (is_listing = 1; !is_over;)
        usleep(100);
    return 1;
}

static void *list_modules(void *nothing) {
    dl_iterate_phdr(stay_listing, NULL);
    return nothing;
}

/* The parent has made neither call, so the shim has yet to find the real functions. */
//@ only: clang
//@ without-shim: passes
CASE(first_calls_in_a_child_that_inherits_the_loaders_lock) {
    ON_DEVICE(, );
    CHECK_HIP(hipSetDevice(0));
    const pthread_t lister = start_thread(list_modules, NULL);
    while (!is_listing)
        usleep(100);
    const pid_t child = fork();
    CHECK_GE(child, 0);
    if (child == 0) {
        omp_target_free(NULL, 0);
        _exit(hipPointerGetAttributes(NULL, NULL) == hipErrorInvalidValue ? 4 : 1);
    }
    is_over = 1;
    join_thread(lister);
    check_ends_with(child, 4);
}

/* The child has HIP's records, but a new one, or a release, would need the driver. */
//@ env: OMPHIP_LOG=debug
//@ stderr-once: adopted
//@ only: clang
CASE(a_child_adopts_nothing) {
    struct buffer used = used_block(UNCACHED), unused = new_buffer(UNCACHED);
    const pid_t child = fork();
    CHECK_GE(child, 0);
    if (child == 0) {
        void *base = NULL;
        size_t size = 0;
        check_record(&used);
        (void)hipMemGetAddressRange(&base, &size, unused.data);
        _exit(size == UNCACHED);
    }
    check_ends_with(child, 0);
    use(&used, 6);
    buffer_free(&unused);
    buffer_free(&used);
}

/* GCC starts ROCr at first need, so these children have a GPU, as workers of a pool do. */
//@ only: gcc
CASE(a_child_forked_before_the_runtimes_start_has_the_shim) {
    const pid_t child = fork();
    CHECK_GE(child, 0);
    struct buffer block = used_block(UNCACHED);
    buffer_free(&block);
    if (child == 0)
        exit(0);
    check_ends_with(child, 0);
}
