/* A random program with threads, held streams and nearly full VRAM. It is written so that it must
 * succeed without omphip, where it also runs. With omphip, a hang, a failure or memory that stays
 * held is then omphip's fault. */
#include "steps.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 2, SLOTS = 4, STEPS = 120 };

/* What the threads may have at once, with each size rounded up as ROCr does it. The rest of the
 * VRAM is ballast, but for `SPARE` bytes. */
#define BUDGET (96 * MIB)
#define SPARE (24 * MIB)

static atomic_size_t spent;

struct worker {
    unsigned seed;
    hipStream_t stream;
    void *scratch;
    /* A kernel is kept in flight, which only the workers themselves can end. */
    int is_holding;
    struct buffer slots[SLOTS];
    int values[SLOTS];
};

static size_t cost(size_t size) { return (size + 2 * MIB - 1) / (2 * MIB) * (2 * MIB); }

static void let_go(struct worker *worker) {
    worker->is_holding = 0;
    SIMULATOR(simgpu_release_kernels)(0);
    CHECK_HIP(hipStreamSynchronize(worker->stream));
}

static void allocate_or_free(struct worker *worker, int slot) {
    struct buffer *buffer = &worker->slots[slot];
    if (buffer->data) {
        check_holds(buffer, worker->values[slot]);
        const size_t size = buffer->size;
        buffer_free(buffer);
        buffer->data = NULL;
        spent -= cost(size);
        return;
    }
    const size_t sizes[] = {UNCACHED, MIB, 5 * MIB, 14 * MIB, 30 * MIB, 44 * MIB};
    const size_t size = sizes[rand_r(&worker->seed) % COUNT(sizes)] + rand_r(&worker->seed) % 3 * 4096;
    if ((spent += cost(size)) > BUDGET) {
        spent -= cost(size);
        return;
    }
    *buffer = buffer_allocate(size, ORIGIN_TARGET_ALLOC, 0);
    store(buffer, worker->values[slot] = rand_r(&worker->seed) % 256);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    for (int step = 0; step < STEPS; step++) {
        const int slot = rand_r(&worker->seed) % SLOTS, action = rand_r(&worker->seed) % 10;
        hipPointerAttribute_t attributes;
        if (action < 5) {
            allocate_or_free(worker, slot);
        } else if (action < 8 && worker->slots[slot].data) {
            /* This has HIP make its record, and needs no stream. HIP 5.2 alone refuses it. */
            const hipError_t status = hipPointerGetAttributes(&attributes, worker->slots[slot].data);
            CHECK(status == hipSuccess || !shim_is_on());
        } else if (action == 8 && !worker->is_holding) {
            worker->is_holding = 1;
            SIMULATOR(simgpu_hold_kernels)(0, 1);
            CHECK_HIP(hipMemsetAsync(worker->scratch, 0, TOUCHED, worker->stream));
        } else if (action == 9 && worker->is_holding) {
            let_go(worker);
        }
    }
    for (int slot = 0; slot < SLOTS; slot++)
        if (worker->slots[slot].data)
            allocate_or_free(worker, slot);
    let_go(worker);
    return NULL;
}

//@ vram-mib: 512
//@ env: GPU_SINGLE_ALLOC_PERCENT=100
//@ needs: simulator
//@ timeout: 90
//@ variant: seed_1 SEED=1
//@ variant: seed_2 SEED=2
//@ variant: seed_3 SEED=3
//@ only: clang
//@ only: hip5.7|hip6.4|hip7.2
//@ without-shim: passes
CASE(a_random_program_runs_as_without_the_shim) {
    warm_up(0);
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.seed = atoi(getenv("SEED")) * THREADS + i, .stream = new_stream()};
        CHECK_HIP(hipMalloc(&workers[i].scratch, TOUCHED));
        CHECK_HIP(hipMemsetAsync(workers[i].scratch, 0, TOUCHED, workers[i].stream));
        CHECK_HIP(hipStreamSynchronize(workers[i].stream));
    }
    size_t free = 0, total = 0;
    void *ballast = NULL;
    CHECK_HIP(hipMemGetInfo(&free, &total));
    CHECK_HIP(hipMalloc(&ballast, free - BUDGET - SPARE));
    const uint64_t before = vram_in_use();

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(work, &workers[i]);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    CHECK_HIP(hipStreamSynchronize(workers[0].stream));
    /* The empty pieces that ROCr keeps, and omphip's queue. */
    CHECK_LE(vram_in_use(), before + 8 * MIB);
    CHECK_HIP(hipFree(ballast));
}
