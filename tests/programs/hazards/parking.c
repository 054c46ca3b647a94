/* Freed blocks that are kept for speed, up to a limit that the user has chosen. */
//@ vram-mib: 512
#include "hold.h"
#include "steps.h"

/* ROCr takes VRAM from the driver in pieces of 2 MiB, and keeps some that are empty. omphip's queue
 * takes a page. */
#define SLACK (5 * MIB)
#define BLOCK (8 * MIB)

static size_t free_vram(void) {
    size_t free = 0, total = 0;
    CHECK_HIP(hipMemGetInfo(&free, &total));
    CHECK_LE(free, total);
    return free;
}

/* A free that waited would never return. */
//@ origins: target_alloc map
//@ only: !hip_malloc
//@ env: OMPHIP_PARK_LIMIT=16M
CASE(no_free_waits_on_either_side_of_the_limit) {
    warm_up(0);
    struct buffer kept = new_buffer(BLOCK), too_large = new_buffer(4 * BLOCK);
    const unsigned char *const address = kept.data;
    use(&kept, 7);
    use(&too_large, 7);
    hold_stream(new_stream());
    const uint64_t with_blocks = vram_in_use();

    buffer_free(&kept);
    CHECK_GE(vram_in_use(), with_blocks);
    buffer_free(&too_large);
    CHECK_NEAR(vram_in_use(), with_blocks - 4 * BLOCK, SLACK);
    kept = new_buffer(BLOCK);
    CHECK_EQ(kept.data, address);
    end_hold();
    use(&kept, 8);
    buffer_free(&kept);
}

//@ origins: target_alloc
//@ only: clang|target_alloc
//@ variant: no_parking
//@ variant: parking OMPHIP_PARK_LIMIT=16M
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

//@ variant: no_parking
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

//@ env: "OMPHIP_PARK_LIMIT= 40 m "
//@ only: clang hip6.4
CASE(parked_memory_stays_within_a_chosen_limit) { check_parked_at_most(40 * MIB); }

CASE(nothing_stays_parked_by_default) { check_parked_at_most(0); }

/* Sizes on both sides of LLVM's default threshold, freed and taken again in a shifting order. */
//@ variant: cache_on
//@ variant: parking OMPHIP_PARK_LIMIT=1M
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

//@ only: clang
//@ env: OMPHIP_LOG=info OMPHIP_PARK_LIMIT=1M
//@ stderr: reused
CASE(a_small_block_that_every_time_step_frees_stays_parked) {
    for (int step = 1; step <= 12; step++) {
        struct buffer scratch = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
        use(&scratch, step);
        buffer_free(&scratch);
        CHECK_HIP(hipDeviceSynchronize());
    }
}
