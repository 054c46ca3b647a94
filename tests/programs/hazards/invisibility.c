/* The shim calls HIP on the program's thread, and must leave that thread as it found it. */
//@ only: clang
#include "steps.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum mistake { NO_MISTAKE, NULL_ARGUMENT, NO_SUCH_DEVICE, TOO_LARGE, NO_EVENT, MISTAKES };

/* Leaves the error that a program has yet to ask for, and gives it. */
static hipError_t make_mistake(enum mistake mistake) {
    void *pointer = NULL;
    (void)hipGetLastError();
    if (mistake == NULL_ARGUMENT)
        (void)hipGetDevice(NULL);
    else if (mistake == NO_SUCH_DEVICE)
        (void)hipSetDevice(99);
    else if (mistake == TOO_LARGE)
        (void)hipMalloc(&pointer, (size_t)1 << 50);
    else if (mistake == NO_EVENT)
        (void)hipEventRecord(NULL, NULL);
    const hipError_t pending = hipPeekAtLastError();
    CHECK_EQ(pending != hipSuccess, mistake != NO_MISTAKE);
    return pending;
}

/* Whether a successful call clears the error depends on HIP's version, so compare with the control. */
CASE(first_use_leaves_the_last_error_as_hip_would) {
    struct buffer native = buffer_allocate(UNCACHED, ORIGIN_HIP_MALLOC, 0);
    for (enum mistake mistake = 0; mistake < MISTAKES; mistake++) {
        for (int is_refused = 0; is_refused < 2; is_refused++) {
            struct buffer block = new_buffer(UNCACHED);
            const struct buffer *const both[] = {&native, &block};
            hipError_t status[2], left[2];
            for (int i = 0; i < 2; i++) {
                make_mistake(mistake);
                status[i] = hipMemcpy(both[i]->data, is_refused ? NULL : native.data + TOUCHED,
                                      TOUCHED, hipMemcpyDeviceToDevice);
                left[i] = hipGetLastError();
            }
            CHECK_EQ(status[0] != hipSuccess, is_refused);
            CHECK_STATUS(status[1], status[0]);
            CHECK_STATUS(left[1], left[0]);
            check_record(&block);
            buffer_free(&block);
        }
    }
    buffer_free(&native);
}

#if HIP_AT_LEAST(7, 0)
//@ origins: target_alloc
//@ only: hip>=7
CASE(a_fill_is_the_last_call_beside_a_pending_error) {
    struct buffer buffer = new_buffer(UNCACHED);
    make_mistake(NO_SUCH_DEVICE);
    CHECK_HIP(hipMemset(buffer.data, 1, TOUCHED));
    CHECK_STATUS(hipExtGetLastError(), hipSuccess);
    buffer_free(&buffer);
}
#endif

//@ variant: lazy
//@ variant: eager OMPHIP_ADOPT=eager
CASE(openmp_calls_keep_the_last_error) {
    for (enum mistake mistake = 0; mistake < MISTAKES; mistake++) {
        struct buffer used = used_block(UNCACHED);
        const hipError_t pending = make_mistake(mistake);
        struct buffer fresh = new_buffer(2 * UNCACHED);
        CHECK_STATUS(hipPeekAtLastError(), pending);
        buffer_free(&used);
        buffer_free(&fresh);
        CHECK_STATUS(hipGetLastError(), pending);
    }
}

/* The second allocation succeeds only when it is tried again, after the parked block has gone. */
//@ env: OMPHIP_PARK_LIMIT=1T
//@ vram-mib: 512
CASE(an_allocation_that_needs_parked_memory_keeps_the_last_error) {
    const enum origin askers[] = {ORIGIN_HIP_MALLOC, ORIGIN_TARGET_ALLOC};
    for (size_t asker = 0; asker < COUNT(askers); asker++) {
        for (enum mistake mistake = 0; mistake < NO_EVENT; mistake++) {
            hipError_t left[2];
            for (int is_parked = 0; is_parked < 2; is_parked++) {
                if (is_parked) {
                    struct buffer block = used_block(300 * MIB);
                    buffer_free(&block);
                }
                make_mistake(mistake);
                struct buffer next = buffer_allocate(301 * MIB, askers[asker], 0);
                left[is_parked] = hipGetLastError();
                buffer_free(&next);
            }
            CHECK_STATUS(left[1], left[0]);
        }
    }
}

static void check_current_device(int expected) {
    int device = -1;
    CHECK_HIP(hipGetDevice(&device));
    CHECK_EQ(device, expected);
}

//@ gpus: 2
//@ origins: target_alloc
CASE(the_current_device_stays) {
    for (int current = 0; current < 2; current++) {
        CHECK_HIP(hipSetDevice(current));
        struct buffer buffer = buffer_allocate(UNCACHED, selected_origin(), 1 - current);
        check_record(&buffer);
        check_current_device(current);

        unsigned char bytes[TOUCHED];
        store(&buffer, 5);
        CHECK_HIP(hipMemcpy(bytes, buffer.data, TOUCHED, hipMemcpyDeviceToHost));
        CHECK_FILLED(bytes, 5, TOUCHED);
        check_current_device(current);

        buffer_free(&buffer);
        check_current_device(current);
    }
}

/* With standard error closed, each of the shim's log lines is a system call that fails. */
//@ env: OMPHIP_LOG=debug OMPHIP_PARK_LIMIT=1M
//@ origins: target_alloc
CASE(errno_stays) {
    warm_up(0);
    int after[3];
    const int standard_error = dup(STDERR_FILENO);
    close(STDERR_FILENO);
    errno = EDOM;
    struct buffer buffer = new_buffer(UNCACHED);
    after[0] = errno;
    check_record(&buffer);
    after[1] = errno;
    buffer_free(&buffer);
    after[2] = errno;
    dup2(standard_error, STDERR_FILENO);
    for (size_t i = 0; i < COUNT(after); i++)
        CHECK_EQ(after[i], EDOM);
}

static atomic_int handled, is_over;

static void count_signal(int number) { handled += number == SIGUSR1; }

/* Each signal is sent when the one before has been handled, so a lost one stops the count. */
static void *send_signals(void *to) {
    for (int sent = 1; !is_over; sent++) {
        CHECK_EQ(pthread_kill(*(pthread_t *)to, SIGUSR1), 0);
        while (handled < sent)
            usleep(200);
    }
    return NULL;
}

/* The handler does not restart system calls, and a blocked signal would end the process if it were
 * let through even for a moment. */
//@ origins: target_alloc
CASE(signals_are_delivered_or_stay_blocked) {
    warm_up(0);
    sigset_t blocked, pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_t self = pthread_self();
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &blocked, NULL), 0);
    CHECK_EQ(pthread_kill(self, SIGUSR2), 0);
    CHECK_EQ(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL), 0);

    const pthread_t sender = start_thread(send_signals, &self);
    for (int round = 0; round < 20 || handled < 50; round++) {
        struct buffer buffer = new_buffer(UNCACHED);
        use(&buffer, round & 0xff);
        buffer_free(&buffer);
    }
    is_over = 1;
    join_thread(sender);
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGUSR2));
}
