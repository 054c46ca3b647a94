#include "hold.h"

#include <simulator.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_DEVICES = 8, POLL_MICROSECONDS = 250 };

static hipStream_t held_stream;
static atomic_int held;

static struct {
    int is_running;
    pthread_t thread;
    pid_t watched;
    clockid_t watched_clock;
    int milliseconds;
} watcher;

void hold_stream(hipStream_t stream) {
    static void *scratch[MOST_DEVICES];
    int device = 0;
    CHECK_HIP(hipGetDevice(&device));
    if (!scratch[device])
        CHECK_HIP(hipMalloc(&scratch[device], 64));
    /* A stream's first use runs kernels of HIP's own, which must not be the ones held. */
    CHECK_HIP(hipMemsetAsync(scratch[device], 0, 64, stream));
    CHECK_HIP(hipStreamSynchronize(stream));

    SIMULATOR(simgpu_hold_kernels)(device, 1);
    CHECK_HIP(hipMemsetAsync(scratch[device], 0, 64, stream));
    while (SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, SIMGPU_KERNELS_HELD) == 0)
        usleep(POLL_MICROSECONDS);
    held_stream = stream;
    held = 1;
}

int is_held(void) { return held; }

static void release(void) {
    if (atomic_exchange(&held, 0))
        SIMULATOR(simgpu_release_kernels)(SIMGPU_ALL_GPUS);
}

static int is_asleep(pid_t thread) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)thread);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    return strrchr(line, ')')[2] == 'S';
}

static long long nanoseconds(clockid_t clock) {
    struct timespec time;
    CHECK_EQ(clock_gettime(clock, &time), 0);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* A thread is taken to be waiting when it has been found asleep for long enough without a break, or
 * has spun for that much of its own CPU time. Neither grows when the machine is busy. */
static void *watch(void *nothing) {
    const long long spun_enough = nanoseconds(watcher.watched_clock) + watcher.milliseconds * 1000000LL;
    int asleep = 0;
    while (held && asleep * POLL_MICROSECONDS < watcher.milliseconds * 1000 &&
           nanoseconds(watcher.watched_clock) < spun_enough) {
        usleep(POLL_MICROSECONDS);
        asleep = is_asleep(watcher.watched) ? asleep + 1 : 0;
    }
    release();
    return nothing;
}

void release_when_waited_for(void) { release_after_waiting(10); }

void release_after_waiting(int milliseconds) {
    watcher.milliseconds = milliseconds;
    watcher.watched = gettid();
    watcher.is_running = 1;
    CHECK_EQ(pthread_getcpuclockid(pthread_self(), &watcher.watched_clock), 0);
    CHECK_EQ(pthread_create(&watcher.thread, NULL, watch, NULL), 0);
}

void end_hold(void) {
    release();
    if (watcher.is_running)
        CHECK_EQ(pthread_join(watcher.thread, NULL), 0);
    watcher.is_running = 0;
    CHECK_HIP(hipStreamSynchronize(held_stream));
}
