/* Blocks that many threads allocate, use and free at once, the runtimes' own threads among them. */
#include "steps.h"

#include <stdatomic.h>

enum { THREADS = 16 };

static pthread_barrier_t together;

static void run_on_threads(void *(*body)(void *)) {
    pthread_t threads[THREADS];
    CHECK_EQ(pthread_barrier_init(&together, NULL, THREADS), 0);
    for (intptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(body, (void *)i);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
}

/* Threads share sizes, so that one reuses what another has parked while a third releases it. */
static void *allocate_use_and_free(void *argument) {
    const int number = (int)(intptr_t)argument;
    pthread_barrier_wait(&together);
    for (int round = 0; round < 10; round++) {
        const int device = (number + round / 5) % omp_get_num_devices(), value = number * 10 + round;
        CHECK_HIP(hipSetDevice(device));
        const size_t size = (size_t)UNCACHED * (1 + (number + round) % 3);
        struct buffer buffer = buffer_allocate(size, selected_origin(), device);
        use(&buffer, value);
        buffer_free(&buffer);
        if (round == number % 10)
            CHECK_HIP(hipDeviceSynchronize());
    }
    return NULL;
}

/* GCC allocates from regions, and ROCr offers only the first GPU's VRAM as a region. */
//@ gpus[clang]: 2
//@ origins: target_alloc
//@ env: OMPHIP_PARK_LIMIT=100K
//@ only: clang|target_alloc
//@ skip[hip5.7 hip_malloc]: HIP 5.7's hipStreamSynchronize can return early while other threads use the stream
CASE(sixteen_threads_work_on_two_gpus) { run_on_threads(allocate_use_and_free); }

static struct buffer contested[24];

static void *race_to_first_use(void *argument) {
    const size_t number = (size_t)argument;
    for (size_t i = 0; i < COUNT(contested); i++) {
        pthread_barrier_wait(&together);
        check_record(&contested[i]);
    }
    const size_t share = TOUCHED / THREADS;
    CHECK_HIP(hipMemset(contested[0].data + number * share, 0x33, share));
    return NULL;
}

/* On OpenMP's memory the first race starts HIP too, which keeps the losers waiting for long. */
//@ origins: target_alloc
//@ only: clang|target_alloc
CASE(threads_race_to_first_use) {
    for (size_t i = 0; i < COUNT(contested); i++)
        contested[i] = new_buffer(4 * MIB);
    run_on_threads(race_to_first_use);
    check_holds(&contested[0], 0x33);

    /* A second record of a block would keep its memory from going back. */
    const uint64_t before = vram_in_use();
    for (size_t i = 0; i < COUNT(contested); i++)
        buffer_free(&contested[i]);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_LE(vram_in_use(), before - COUNT(contested) * 4 * MIB + MIB);
}

static atomic_int callbacks;

static void query_in_callback(hipStream_t stream, hipError_t status, void *buffer) {
    (void)stream;
    CHECK_HIP(status);
    check_record(buffer);
    callbacks++;
}

static void free_in_callback(hipStream_t stream, hipError_t status, void *buffer) {
    (void)stream;
    CHECK_HIP(status);
    buffer_free(buffer);
    callbacks++;
}

/* A release here would wait for the stream that waits for the callback, as hipFree does. */
//@ origins: target_alloc
//@ env: OMPHIP_PARK_LIMIT=0
//@ only: clang|target_alloc
CASE(first_use_and_free_in_a_stream_callback) {
    const hipStream_t stream = new_stream();
    struct buffer buffer = new_buffer(8 * MIB);
    const int frees = buffer.origin != ORIGIN_HIP_MALLOC;
    CHECK_HIP(hipStreamAddCallback(stream, query_in_callback, &buffer, 0));
    CHECK_HIP(hipStreamSynchronize(stream));
    use(&buffer, 4);

    const uint64_t before = vram_in_use();
    if (frees)
        CHECK_HIP(hipStreamAddCallback(stream, free_in_callback, &buffer, 0));
    else
        buffer_free(&buffer);
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_EQ(callbacks, 1 + frees);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_LE(vram_in_use(), before - 8 * MIB);
}

/* LLVM maps and unmaps on hidden threads of its own, and may run the task between them there. */
//@ env: OMPHIP_PARK_LIMIT=32K OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0
CASE(first_use_between_target_nowait_tasks) {
    enum { CHAINS = 6 };
    static unsigned char arrays[CHAINS][UNCACHED];
    /* In GCC, tasks have no default device unless the devices were counted before them. */
    CHECK_GE(omp_get_num_devices(), 1);
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int chain = 0; chain < CHAINS; chain++) {
        unsigned char *array = arrays[chain];
#pragma omp target enter data nowait map(alloc : array[0 : UNCACHED]) depend(out : array[0])
#pragma omp task depend(inout : array[0])
        CHECK_HIP(hipMemset(omp_get_mapped_ptr(array, 0), chain, TOUCHED));
#pragma omp target nowait map(alloc : array[0 : UNCACHED]) depend(inout : array[0])
        for (int i = 0; i < TOUCHED; i++)
            array[i] += omp_is_initial_device() ? 0 : 100;
#pragma omp target exit data nowait map(from : array[0 : UNCACHED]) depend(inout : array[0])
    }
    for (int chain = 0; chain < CHAINS; chain++)
        CHECK_FILLED(arrays[chain], 100 + chain, TOUCHED);
}
