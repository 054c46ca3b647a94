/* Everyday ways to overlap work. Each mended twin is correct, and may at most be in doubt. */

#include "numbers.h"

#include <stdlib.h>

static void region_fills(double *x, int n, double value) {
#pragma omp target teams distribute parallel for is_device_ptr(x)
    for (int i = 0; i < n; i++)
        x[i] = value;
}

static void end(double *x) {
    CHECK_HIP(hipDeviceSynchronize());
    omp_target_free(x, 0);
}

MISTAKE(a_pool_gives_one_array_out_twice) {
    double *pool = numbers(2 * N, 0);
    set_every(1, pool, 0, N, 1, stream);
    UPLOAD(pool + (mended ? N : N - 1), 8); /* called: race */
    end(pool);
}

MISTAKE(a_double_buffer_refills_the_half_in_use) {
    double *halves = numbers(2 * N, 1), *out = numbers(N, 0);
    for (int step = 0; step < 8; step++) {
        const int now = step % 2 * N;
        double_into(out, halves + now, 0, N, stream);
        UPLOAD(halves + (mended || step < 7 ? N - now : now), N); /* called: race */
        CHECK_HIP(hipStreamSynchronize(stream));
    }
    end(halves), end(out);
}

MISTAKE(the_interior_includes_the_halo) {
    double *u = numbers(N, 1), *v = numbers(N, 0);
    double_into(v, u, mended ? 2 : 0, N - 2, stream);
    UPLOAD(u, 2); /* called: race */
    end(u), end(v);
}

MISTAKE(two_streams_have_the_same_colour) {
    double *x = numbers(N, 0);
    set_every(2, x, 0, N, 1, stream);
    set_every(2, x, mended ? 1 : 2, N, 3, other_stream); /* found: race */
    end(x);
}

/* By then the site has long been left unwatched, and its factor has never been the same. */
MISTAKE(one_wait_in_a_hundred_is_missing) {
    double *x = numbers(N, 0), last;
    for (int step = 1; step <= 100; step++) {
        set_every(1, x, 0, N, step, stream);
        if (mended || step != 99) CHECK_HIP(hipStreamSynchronize(stream));
        omp_target_memcpy(&last, x + N - 1, 8, 0, 0, omp_get_initial_device(), 0); /* called: race */
    }
    end(x);
}

/* Until after the race the kernel writes what is there already, so only a later run shows it. */
MISTAKE(the_race_comes_before_any_write_is_seen) {
    double *in = numbers(N, 0), *out = numbers(N, 0), last;
    for (int step = 0; step < 20; step++) {
        double_into(out, in, 0, N, stream);
        if (mended || step != 10) CHECK_HIP(hipStreamSynchronize(stream));
        omp_target_memcpy(&last, out + N / 2, 8, 0, 0, omp_get_initial_device(), 0); /* called: race */
        CHECK_HIP(hipStreamSynchronize(stream));
        if (step == 10) region_fills(in, N, 1);
    }
    end(in), end(out);
}

MISTAKE(a_copy_overtakes_a_kernel_on_another_stream) {
    double *x = numbers(N, 0), *y = numbers(N, 0);
    set_every(1, x, 0, N, 1, stream);
    CHECK_HIP(hipEventRecord(event, stream));
    if (mended) CHECK_HIP(hipStreamWaitEvent(other_stream, event, 0));
    CHECK_HIP(hipMemcpyAsync(y, x, 80, hipMemcpyDeviceToDevice, other_stream)); /* called: race */
    end(x), end(y);
}

MISTAKE(clang_updates_before_a_deferred_region_has_ended) {
    static double x[N];
#pragma omp target enter data map(to : x)
#pragma omp target nowait /* other */
    for (int i = 0; i < N; i++)
        x[i] = 1;
    if (mended) {
#pragma omp taskwait
    }
#pragma omp target update from(x) /* called: race */
#pragma omp taskwait
#pragma omp target exit data map(delete : x)
}

MISTAKE(a_kernel_writes_through_a_table) {
    double *x = numbers(N, 0), last;
    CHECK_HIP(hipMemcpy(block, &x, sizeof x, hipMemcpyHostToDevice));
    set_through((double **)block, N, stream);
    if (mended) CHECK_HIP(hipStreamSynchronize(stream));
    omp_target_memcpy(&last, x + N - 1, 8, 0, 0, omp_get_initial_device(), 0); /* called: race */
    end(x);
}

/* The rest are correct even when they are not mended. */

/* The reference count orders the copies and the free. */
MISTAKE(clang_maps_one_table_in_two_deferred_regions) {
    static double table[N], sums[2];
    table[0] = 1;
    for (int i = 0; i < 2; i++) {
#pragma omp target nowait map(to : table) map(from : sums[i : 1])
        sums[i] = table[0] + i;
    }
#pragma omp taskwait
    CHECK(sums[0] == 1 && sums[1] == 2);
}

MISTAKE(a_kernel_waits_for_the_host) {
    int *flag;
    CHECK_HIP(hipHostMalloc((void **)&flag, sizeof *flag, hipHostMallocCoherent));
    *flag = 0;
    wait_for_flag(flag, stream);
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_HIP(hipHostFree(flag));
}

MISTAKE(a_pool_of_hips_passes_a_block_between_streams) {
    for (int round = 0; round < 4; round++) {
        const hipStream_t on = round % 2 ? stream : other_stream;
        void *borrowed;
        if (hipMallocAsync(&borrowed, SMALL, on) != hipSuccess || !borrowed) return (void)hipGetLastError();
        LAUNCH(writer, on, borrowed, 8 * (round + 1));
        CHECK_HIP(hipFreeAsync(borrowed, on));
    }
    /* HIP 5.2 cannot destroy a stream until the pool is empty. */
    hipMemPool_t pool;
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipDeviceGetDefaultMemPool(&pool, 0));
    CHECK_HIP(hipMemPoolTrimTo(pool, 0));
}
