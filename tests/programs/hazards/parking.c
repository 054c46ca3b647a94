/* What becomes of the memory of a block that HIP has used, once OpenMP frees it. */
//@ vram-mib: 512
#include "hold.h"
#include "steps.h"

/* ROCr takes VRAM from the driver in pieces of 2 MiB, and keeps some that are empty. */
#define SLACK (4 * MIB)
#define BLOCK (8 * MIB)
#define DEFAULT_LIMIT (512 * MIB / 32)

static size_t free_vram(void) {
    size_t free = 0, total = 0;
    CHECK_HIP(hipMemGetInfo(&free, &total));
    CHECK_LE(free, total);
    return free;
}

/* A free that waited would never return, and one that gave the memory back would make the queued
 * copy fault. */
//@ origins: target_alloc map
//@ only: !hip_malloc
//@ misuse
CASE(a_free_below_the_limit_does_not_wait) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    struct buffer buffer = new_buffer(BLOCK), copy = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, 0);
    store(&buffer, 7);
    hold_stream(stream);
    CHECK_HIP(hipMemcpyAsync(copy.data, buffer.data, TOUCHED, hipMemcpyDeviceToDevice, stream));
    const uint64_t with_block = vram_in_use();

    buffer_free(&buffer);
    end_hold();
    CHECK_GE(vram_at_release(), with_block);
    check_holds(&copy, 7);

    const uint64_t parked = vram_in_use();
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_LE(vram_in_use(), parked - BLOCK);
    buffer_free(&copy);
}

//@ origins: target_alloc
//@ only: clang|target_alloc
//@ env: OMPHIP_PARK_LIMIT=16M
//@ misuse
CASE(a_free_above_a_chosen_limit_waits_for_queued_work) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    struct buffer buffer = new_buffer(2 * DEFAULT_LIMIT);
    struct buffer copy = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, 0);
    store(&buffer, 7);
    hold_stream(stream);
    CHECK_HIP(hipMemcpyAsync(copy.data, buffer.data, TOUCHED, hipMemcpyDeviceToDevice, stream));
    const uint64_t with_block = vram_in_use();

    release_when_waited_for();
    buffer_free(&buffer);
    CHECK(!is_held());
    end_hold();
    CHECK_GE(vram_at_release(), with_block);
    check_holds(&copy, 7);
    buffer_free(&copy);
}

static void ask_openmp(hipStream_t stream, hipError_t status, void *answer) {
    (void)stream, (void)status;
    *(int *)answer = omp_target_is_present(answer, 0);
}

/* libgomp frees under a lock that the question takes too. */
//@ origins: target_alloc map
//@ env: OMPHIP_PARK_LIMIT=16M
CASE(a_free_above_a_chosen_limit_lets_queued_work_call_openmp) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    struct buffer buffer = new_buffer(2 * DEFAULT_LIMIT);
    use(&buffer, 7);
    int answer = -1;
    hold_stream(stream);
    CHECK_HIP(hipStreamAddCallback(stream, ask_openmp, &answer, 0));
    release_when_waited_for();
    buffer_free(&buffer);
    CHECK(!is_held());
    end_hold();
    CHECK_EQ(answer, 0);
}

//@ origins: target_alloc
//@ only: clang|target_alloc
CASE(free_memory_is_counted_truly) {
    warm_up(0);
    const size_t before = free_vram();
    /* Parked, reused, and too large to park. */
    const size_t sizes[] = {BLOCK, BLOCK, 8 * BLOCK};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        struct buffer buffer = new_buffer(sizes[i]);
        use(&buffer, 1);
        CHECK_NEAR(free_vram(), before - sizes[i], SLACK / 2);
        buffer_free(&buffer);
        CHECK_NEAR(free_vram(), before, SLACK / 2);
    }
    struct buffer buffer = new_buffer(BLOCK);
    use(&buffer, 2);
    buffer_free(&buffer);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_NEAR(free_vram(), before, SLACK / 2);
}

/* No size comes twice, so no parked block is ever reused. */
static void take_thirds(const enum origin *askers, size_t count) {
    size_t size = 512 * MIB / 3;
    for (size_t round = 0; round < 4 * count; round++) {
        for (int i = 0; i < 3; i++) {
            struct buffer buffer = buffer_allocate(size += 4096, askers[i < 2 ? 0 : round % count], 0);
            use(&buffer, i);
            buffer_free(&buffer);
        }
    }
}

//@ variant: default_limit
//@ variant: no_limit OMPHIP_PARK_LIMIT=1T
//@ variant: no_limit_or_cache OMPHIP_PARK_LIMIT=1T LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0
//@ only: clang|no_limit
CASE(thirds_of_vram_never_run_out) {
    const enum origin askers[] = {ORIGIN_TARGET_ALLOC, ORIGIN_HIP_MALLOC, ORIGIN_MAP};
    take_thirds(askers, COUNT(askers));
    CHECK_HIP(hipGetLastError());
}

/* LLVM empties its cache when an allocation fails, which only parks the blocks. */
//@ env: LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=4294967296 OMPHIP_PARK_LIMIT=1T
//@ only: clang
CASE(thirds_of_vram_never_run_out_with_a_huge_cache) {
    const enum origin askers[] = {ORIGIN_TARGET_ALLOC, ORIGIN_MAP};
    take_thirds(askers, COUNT(askers));
}

static void check_parked_at_most(size_t limit) {
    warm_up(0);
    const uint64_t before = vram_in_use();
    uint64_t most = before;
    for (size_t i = 0; i < 40; i++) {
        struct buffer block = used_block(2 * MIB - i * 4096);
        buffer_free(&block);
        CHECK_LE(vram_in_use(), before + limit + SLACK);
        if (vram_in_use() > most)
            most = vram_in_use();
    }
    CHECK_GE(most, before + limit / 2);
}

CASE(parked_memory_stays_within_the_default_limit) { check_parked_at_most(DEFAULT_LIMIT); }

//@ env: "OMPHIP_PARK_LIMIT= 40 m "
//@ only: clang hip6.4
CASE(parked_memory_stays_within_a_chosen_limit) { check_parked_at_most(40 * MIB); }

//@ env: OMPHIP_PARK_LIMIT=0
//@ only: clang hip5.2|hip7.2
CASE(nothing_stays_parked_with_a_limit_of_zero) { check_parked_at_most(0); }

/* Sizes on both sides of LLVM's default threshold, freed and taken again in a shifting order. */
//@ variant: cache_on
//@ variant: cache_off LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0
//@ variant: cache_huge LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=4294967296
//@ only: clang
CASE(blocks_come_back_with_true_records) {
    const size_t sizes[] = {8, 1000, 4096, 8192, 8200, 100000, 3 * MIB};
    struct buffer blocks[3];
    for (size_t round = 0; round < 20; round++) {
        for (size_t i = 0; i < COUNT(blocks); i++) {
            const enum origin origin = (round + i) % 2 ? ORIGIN_MAP : ORIGIN_TARGET_ALLOC;
            blocks[i] = buffer_allocate(sizes[(round + 2 * i) % COUNT(sizes)], origin, 0);
            use(&blocks[i], (int)(round + i));
        }
        for (size_t i = 0; i < COUNT(blocks); i++) {
            check_holds(&blocks[i], (int)(round + i));
            buffer_free(&blocks[i]);
        }
        if (round % 8 == 7)
            CHECK_HIP(hipDeviceSynchronize());
    }
}

/* The other cases show that a wait for the device releases a block, which then cannot be reused. */
//@ only: clang
//@ env: OMPHIP_LOG=info
//@ stderr: reused
CASE(a_small_block_that_every_time_step_frees_stays_parked) {
    for (int step = 1; step <= 12; step++) {
        struct buffer scratch = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
        use(&scratch, step);
        buffer_free(&scratch);
        CHECK_HIP(hipDeviceSynchronize());
    }
}
