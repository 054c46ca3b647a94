/* OpenMP touches a block while HIP work on it has not been waited for. Each twin waits in another
 * way, and most of the mistakes wait for the wrong thing. */

#include "twins.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static char host[LARGE];

#define UNTIL_SUCCESS(call)                                                                        \
    while ((call) == hipErrorNotReady)                                                             \
    usleep(100)

MISTAKE(waits_for_another_stream) {
    FILL(stream); /* other */
    CHECK_HIP(hipStreamSynchronize(mended ? stream : other_stream));
    REGION(block, 8); /* called: race */
}

MISTAKE(sleeps_until_the_work_has_ended) {
    FILL(stream); /* other */
    usleep(50000);
    if (mended) UNTIL_SUCCESS(hipStreamQuery(stream));
    REGION(block, 8); /* called: race */
}

MISTAKE(updates_after_an_event_that_was_recorded_too_early) {
#pragma omp target enter data map(alloc : host[0 : 20000]) /* allocated */
    char *copy = omp_get_mapped_ptr(host, 0);
    CHECK_HIP(hipEventRecord(other_event, stream));
    CHECK_HIP(hipMemcpyAsync(copy, block, SMALL, hipMemcpyDeviceToDevice, stream)); /* other */
    CHECK_HIP(hipEventRecord(event, stream));
    CHECK_HIP(hipEventSynchronize(mended ? event : other_event));
#pragma omp target update from(host[0 : 8]) /* called: race */
    CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target exit data map(delete : host[0 : 20000])
}

MISTAKE(unmaps_a_small_block_under_a_kernel) {
#pragma omp target enter data map(alloc : host[0 : 100])      /* allocated */
    LAUNCH(reader, stream, omp_get_mapped_ptr(host, 0), nothing); /* other */
    if (mended) CHECK_HIP(hipDeviceSynchronize());
#pragma omp target exit data map(delete : host[0 : 100]) /* called: race */
}

MISTAKE(frees_under_a_fill) {
    char *early = omp_target_alloc(SMALL, 0);           /* allocated */
    CHECK_HIP(hipMemsetAsync(early, 1, SMALL, stream)); /* other */
    CHECK_HIP(hipEventRecord(event, stream));
    if (mended) UNTIL_SUCCESS(hipEventQuery(event));
    omp_target_free(early, 0); /* called: race */
}

MISTAKE(copies_after_a_broken_chain_of_events) {
    FILL(stream); /* other */
    CHECK_HIP(hipEventRecord(event, stream));
    if (mended) CHECK_HIP(hipStreamWaitEvent(other_stream, event, 0));
    CHECK_HIP(hipEventRecord(other_event, other_stream));
    CHECK_HIP(hipStreamWaitEvent(non_blocking, other_event, 0));
    CHECK_HIP(hipStreamSynchronize(non_blocking));
    omp_target_memcpy(host, block, 8, 0, 0, omp_get_initial_device(), 0); /* called: race */
}

MISTAKE(trusts_the_null_stream_with_a_non_blocking_one) {
    FILL(mended ? stream : non_blocking); /* other */
    CHECK_HIP(hipStreamSynchronize(NULL));
    REGION(block, 8); /* called: race */
}

MISTAKE(trusts_a_non_blocking_stream_with_the_null_one) {
    FILL(NULL); /* other */
    LAUNCH(reader, mended ? stream : non_blocking, NULL, nothing);
    CHECK_HIP(hipStreamSynchronize(mended ? stream : non_blocking));
    REGION(block, 8); /* called: race */
}

MISTAKE(trusts_a_blocking_copy_with_a_non_blocking_stream) {
    CHECK_HIP(hipMemsetAsync(block, 1, 8, mended ? stream : non_blocking)); /* other */
    CHECK_HIP(hipMemcpy(host, block + SMALL - 8, 8, hipMemcpyDeviceToHost));
    REGION(block, 8); /* called: race */
}

/* An Async copy to the host waits when that memory is pageable, and not when it is pinned. */
MISTAKE(trusts_a_copy_to_pinned_memory) {
    char *pinned;
    CHECK_HIP(hipHostMalloc((void **)&pinned, SMALL, 0));
    char *target = mended ? host : pinned;
    CHECK_HIP(hipMemcpyAsync(target, block, SMALL, hipMemcpyDeviceToHost, stream)); /* other */
    REGION(block, 8); /* called: race */
    CHECK_HIP(hipHostFree(pinned));
}

MISTAKE(new_hip_does_not_wait_for_a_copy_from_pageable_memory) {
    CHECK_HIP(hipMemcpyAsync(block, host, SMALL, hipMemcpyHostToDevice, stream)); /* other */
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    REGION(block, 8); /* called: race */
}

MISTAKE(new_hip_does_not_wait_for_a_fill_of_its_own_memory) {
    char *native;
    CHECK_HIP(hipMalloc((void **)&native, SMALL)); /* allocated */
    char *filled = mended ? block : native;
    CHECK_HIP(hipMemset(filled, 1, SMALL)); /* other */
    REGION(filled, 8);                      /* called: race */
    CHECK_HIP(hipFree(native));
}

MISTAKE(trusts_a_free_of_nothing) {
    void *native;
    CHECK_HIP(hipMalloc(&native, SMALL));
    FILL(non_blocking); /* other */
    CHECK_HIP(hipFree(mended ? native : NULL));
    REGION(block, 8); /* called: race */
    CHECK_HIP(hipFree(mended ? NULL : native));
}

static void *wait_for_stream(void *awaited) {
    CHECK_HIP(hipStreamSynchronize(awaited));
    return NULL;
}

MISTAKE(has_a_thread_wait_for_its_own_per_thread_stream) {
    pthread_t thread;
    hipStream_t used = mended ? stream : hipStreamPerThread;
    FILL(used); /* other */
    CHECK_EQ(pthread_create(&thread, NULL, wait_for_stream, used), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    REGION(block, 8); /* called: race */
}

static void post(hipStream_t on, hipError_t status, void *semaphore) {
    (void)on, (void)status, sem_post(semaphore);
}

MISTAKE(waits_for_a_callback_that_comes_before_the_work) {
    static sem_t reached;
    sem_init(&reached, 0, 0);
    if (!mended) CHECK_HIP(hipStreamAddCallback(stream, post, &reached, 0));
    FILL(stream); /* other */
    if (mended) CHECK_HIP(hipStreamAddCallback(stream, post, &reached, 0));
    sem_wait(&reached);
    REGION(block, 8); /* called: race */
}

MISTAKE(copies_into_the_half_that_is_being_filled) {
    const int from = omp_get_initial_device(), start = mended ? SMALL / 2 : SMALL / 2 - 1;
    CHECK_HIP(hipMemsetAsync(block, 1, SMALL / 2, stream)); /* other */
    omp_target_memcpy(block, host, 8, start, 0, 0, from);   /* called: race */
}

MISTAKE(copies_into_the_columns_that_are_being_filled) {
    const int from = omp_get_initial_device(), start = 3 * 64 + (mended ? 32 : 31);
    CHECK_HIP(hipMemset2DAsync(block, 64, 1, 32, 8, stream)); /* other */
    omp_target_memcpy(block, host, 32, start, 0, 0, from);    /* called: race */
}

MISTAKE(reads_what_a_kernel_writes) {
    LAUNCH((mended ? reader : writer), stream, block, 8);                 /* other */
    omp_target_memcpy(host, block, 8, 0, 0, omp_get_initial_device(), 0); /* called: race */
}

MISTAKE(races_with_a_pointer_in_a_structure) {
    launch_on_member(block, 8, stream);
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    REGION(block, 8); /* called: race */
}

MISTAKE(races_on_hips_own_memory) {
    char *native;
    CHECK_HIP(hipMalloc((void **)&native, SMALL)); /* allocated */
    LAUNCH(writer, stream, native, 8);             /* other */
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    REGION(native, 8); /* called: race */
    CHECK_HIP(hipFree(native));
}

MISTAKE(races_through_a_map) {
    char *mapped = host;
#pragma omp target enter data map(alloc : mapped[100 : 30000]) /* allocated */
    CHECK_HIP(hipMemsetAsync(omp_get_mapped_ptr(mapped + 100, 0), 1, 8, stream)); /* other */
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target map(tofrom : mapped[100 : 8]) /* called: race */
    mapped[100] = 2;
    CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target exit data map(delete : mapped[100 : 30000])
}

/* From release 22, clang adds an item for the pointer itself, which is no write. */
MISTAKE(clang_writes_a_map_that_hip_reads) {
    char *mapped = host, seen = 0;
#pragma omp target enter data map(to : mapped[0 : 30000]) /* allocated */
    CHECK_HIP(hipMemcpyAsync(block, omp_get_mapped_ptr(mapped, 0), 8, hipMemcpyDeviceToDevice, stream)); /* other */
#pragma omp target map(to : mapped[0 : 30000]) map(from : seen)
    seen = mapped[1];
    CHECK_EQ(seen, mapped[1]);
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target map(tofrom : mapped[0 : 8]) /* called: race */
    mapped[0] += 1;
    CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target exit data map(delete : mapped[0 : 30000])
}

/* GCC puts both arrays in one block. */
MISTAKE(updates_the_array_that_a_kernel_has_and_not_its_neighbour) {
    static char first[64], second[64];
#pragma omp target enter data map(alloc : first, second)
    LAUNCH(writer, stream, omp_get_mapped_ptr(first, 0), 8);
    __attribute__((unused)) char *updated = mended ? second : first; /* GCC sees no use. */
#pragma omp target update from(updated[0 : 64]) /* called: race */
    CHECK_HIP(hipStreamSynchronize(stream));
    LAUNCH(writer, stream, omp_get_mapped_ptr(second, 0), 8);
#pragma omp target update from(first)
    CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target exit data map(delete : first, second)
}

MISTAKE(graphs_race_through_their_fills_and_copies) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    char *pinned, *source = omp_target_alloc(LARGE, 0);
    CHECK_HIP(hipHostMalloc((void **)&pinned, LARGE, 0));
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    FILL(stream);
    CHECK_HIP(hipMemcpyAsync(pinned, source, LARGE, hipMemcpyDeviceToHost, stream));
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    CHECK_HIP(hipGraphLaunch(executable, stream)); /* other */
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    REGION(block + 99, 8); /* called: race */
    REGION(source, 8); /* called: race */
    CHECK_HIP(hipHostFree(pinned));
    omp_target_free(source, 0);
}

MISTAKE(races_with_a_graph) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    LAUNCH(writer, stream, block, 8);
    FILL(stream);
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    REGION(block, 8);                                    /* Captured work has not been queued. */
    CHECK_HIP(hipGraphLaunch(executable, other_stream)); /* other */
    CHECK_HIP(hipStreamSynchronize(mended ? other_stream : stream));
    REGION(block, 8); /* called: race */
}
