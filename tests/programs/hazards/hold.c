#include "hold.h"

#include <simulator.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_DEVICES = 8, POLL_MICROSECONDS = 500 };

/* A thread is taken to be waiting when it is found asleep this often in a row, or has spun for this
 * much of its own CPU time. Neither grows when the machine is busy, and a release that comes too
 * early can only hide a fault, never show a false one. */
enum { POLLS_ASLEEP = 10, SPIN_NANOSECONDS = 20 * 1000 * 1000 };

static hipStream_t held_stream;
static atomic_int held;
static _Atomic uint64_t vram;

static struct {
    int is_running;
    pthread_t thread;
    pid_t watched;
    clockid_t watched_clock;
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
    if (!held)
        return;
    vram = SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, SIMGPU_VRAM_IN_USE);
    held = 0;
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

static void *watch(void *nothing) {
    const long long spun_enough = nanoseconds(watcher.watched_clock) + SPIN_NANOSECONDS;
    int asleep = 0;
    while (asleep < POLLS_ASLEEP && nanoseconds(watcher.watched_clock) < spun_enough) {
        usleep(POLL_MICROSECONDS);
        asleep = is_asleep(watcher.watched) ? asleep + 1 : 0;
    }
    release();
    return nothing;
}

void release_when_waited_for(void) {
    watcher.watched = gettid();
    watcher.is_running = 1;
    CHECK_EQ(pthread_getcpuclockid(pthread_self(), &watcher.watched_clock), 0);
    CHECK_EQ(pthread_create(&watcher.thread, NULL, watch, NULL), 0);
}

void end_hold(void) {
    if (watcher.is_running)
        CHECK_EQ(pthread_join(watcher.thread, NULL), 0);
    watcher.is_running = 0;
    release();
    CHECK_HIP(hipStreamSynchronize(held_stream));
}

uint64_t vram_at_release(void) { return vram; }
