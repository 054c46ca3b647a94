/* Mistakes with MPI, on two ranks. Only the first makes them. */

//@ source: twin_runner.c kernels.hip
//@ flags: -g -fno-optimize-sibling-calls -D_GNU_SOURCE
//@ link: -lstdc++

#include "numbers.h"

#include <mpi.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

static int other;
static double host[2 * N], mapped[N];
static double *x;

void before_each(void) {
    int is_started, rank;
    MPI_Initialized(&is_started);
    if (!is_started) MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank, mended |= rank == 1;
    x = numbers(N, 0);
#pragma omp target enter data map(to : mapped)
}

void after_each(bool is_last) {
#pragma omp target exit data map(delete : mapped)
    omp_target_free(x, 0);
    if (is_last) MPI_Finalize();
}

#define EXCHANGE(out, in, count)                                                                   \
    MPI_Sendrecv(out, count, MPI_DOUBLE, other, 0, in, count, MPI_DOUBLE, other, 0, WORLD, MPI_STATUS_IGNORE)
#define FEED(count) MPI_Send(host, count, MPI_DOUBLE, other, 0, WORLD)
#define ON_GPU ((double *)omp_get_mapped_ptr(mapped, 0))

MISTAKE(sends_what_a_kernel_is_writing) {
    set_every(1, x, 0, N, 1, stream);
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    EXCHANGE(x, host, N); /* called: race */
    if (getenv("OMPHIP_ASYNC")) CHECK(host[N - 1] == 1);
}

MISTAKE(sends_a_pinned_stage_too_early) {
    double *stage;
    CHECK_HIP(hipHostMalloc((void **)&stage, 80, 0));
    CHECK_HIP(hipMemcpyAsync(stage, x, 80, hipMemcpyDeviceToHost, stream)); /* other */
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    EXCHANGE(stage, host, 10); /* called: race */
    CHECK_HIP(hipHostFree(stage));
}

MISTAKE(waits_for_only_one_of_two_requests) {
    MPI_Request requests[2];
    int index;
    MPI_Irecv(x, 10, MPI_DOUBLE, other, 0, WORLD, &requests[0]); /* other */
    MPI_Irecv(x + 10, 10, MPI_DOUBLE, other, 1, WORLD, &requests[1]);
    MPI_Send(host, 10, MPI_DOUBLE, other, 1, WORLD);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    UPLOAD(x + (mended ? 10 : 9), 2); /* called: race */
    MPI_Barrier(WORLD), FEED(10);
    for (int is_done = 0; !is_done;)
        MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);
    UPLOAD(x, 20);
}

MISTAKE(refills_a_persistent_send) {
    MPI_Request request;
    MPI_Send_init(x, 10, MPI_DOUBLE, other, 0, WORLD, &request);
    for (int round = 0; round < 2; round++) {
        UPLOAD(x, 10);
        MPI_Start(&request); /* other */
        MPI_Recv(host, 10, MPI_DOUBLE, other, 0, WORLD, MPI_STATUS_IGNORE);
        if (!mended && round == 1) UPLOAD(x, 10); /* called: race */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

MISTAKE(fills_the_column_that_is_being_received) {
    MPI_Datatype column;
    MPI_Request request;
    MPI_Type_create_subarray(2, (int[]){10, 100}, (int[]){10, 1}, (int[]){0, 7}, MPI_ORDER_C, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Irecv(x, 1, column, other, 0, WORLD, &request); /* other */
    MPI_Type_free(&column);
    CHECK_HIP(hipMemset2D(x + 100 + (mended ? 8 : 7), 800, 0, 8, 3)); /* called: race */
    FEED(10);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

MISTAKE(gathers_into_what_is_being_filled) {
    const int counts[] = {10, 10}, offsets[] = {0, 100};
    CHECK_HIP(hipMemsetAsync(x + (mended ? 10 : 109), 0, 8, stream)); /* other */
    MPI_Gatherv(host, 10, MPI_DOUBLE, x, counts, offsets, MPI_DOUBLE, 0, WORLD); /* called: race */
}

MISTAKE(frees_the_buffer_of_a_broadcast) {
    MPI_Request request;
    double *shared = numbers(10, 0);
    MPI_Ibcast(shared, 10, MPI_DOUBLE, 0, WORLD, &request); /* other */
    if (!mended) UPLOAD(shared, 1);                         /* called: race */
    MPI_Waitall(1, &request, (MPI_Status[1]){{0}});
    omp_target_free(shared, 0);
}

/* The first rank has no neighbour below, so that part of the buffer is not used. */
MISTAKE(fills_the_halo_that_a_neighbour_sends) {
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    if (other == 1) CHECK_HIP(hipMemsetAsync(x + (mended ? 0 : 10), 0, 80, stream)); /* other */
    MPI_Neighbor_alltoall(host, 10, MPI_DOUBLE, x, 10, MPI_DOUBLE, line); /* called: race */
    MPI_Comm_free(&line);
}

MISTAKE(offers_more_room_than_there_is) {
    MPI_Request request;
    MPI_Irecv(x, N + !mended, MPI_DOUBLE, other, 0, WORLD, &request); /* called: out-of-bounds */
    FEED(1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

MISTAKE(sends_a_freed_block) {
    double *freed = numbers(10, 0);
    omp_target_free(freed, 0); /* freed */
    MPI_Sendrecv(freed, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, host, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    EXCHANGE(mended ? x : freed, host, 1); /* called: use-after-free */
}

/* The mended twin stages each step, and the next kernel has begun when it sends. */
MISTAKE(sends_a_stale_host_copy) {
    for (int step = 1; step < 4; step++) {
        set_every(1, ON_GPU, 0, N, 10 * step, stream);
        CHECK_HIP(hipStreamSynchronize(stream));
#pragma omp target update from(mapped) if (mended || step == 1)
        set_every(1, ON_GPU, 0, N, 10 * step + 1, stream);
        CHECK_HIP(hipStreamSynchronize(stream));
        EXCHANGE(mapped, host, N); /* called: host-address */
    }
}

MISTAKE(receives_into_the_host_copy) {
    EXCHANGE(host, mapped, N); /* called: host-address */
#pragma omp target update to(mapped) if (mended)
    double_into(x, ON_GPU, 0, N, stream);
}

/* Correct: the host has made the data, and the device gets it afterwards. */
MISTAKE(broadcasts_a_newer_host_copy) {
    mapped[0] = 5;
    MPI_Bcast(mapped, N, MPI_DOUBLE, 0, WORLD);
#pragma omp target update to(mapped)
    double_into(x, ON_GPU, 0, N, stream);
}
