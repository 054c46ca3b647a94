/* The shim beside other tools, and beside a runtime that the program links but never calls. */
#include "neighbour.h"
#include "steps.h"

#include <dlfcn.h>
#include <stdlib.h>

/* What the neighbour counts of one block's whole life, which ends with its memory going back. */
static struct neighbour_counts count_one_life(enum origin origin) {
    const struct neighbour_counts *counts = dlsym(RTLD_DEFAULT, "neighbour_counts");
    CHECK(counts != NULL);
    warm_up(0);
    /* The first release makes a stream, for which HIP allocates. */
    struct buffer first = used_block(UNCACHED);
    buffer_free(&first);
    const struct neighbour_counts before = *counts;
    struct buffer buffer = buffer_allocate(8 * MIB, origin, 0);
    use(&buffer, 1);
    const uint64_t with_block = vram_in_use();
    buffer_free(&buffer);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_LE(vram_in_use(), with_block - 7 * MIB);
    return (struct neighbour_counts){counts->allocations - before.allocations,
                                     counts->frees - before.frees};
}

static void check_counts(struct neighbour_counts counts, long allocations, long frees) {
    CHECK_EQ(counts.allocations, allocations);
    CHECK_EQ(counts.frees, frees);
}

/* Between the shim and ROCr, a tool sees the one real allocation. */
//@ preload: shim rocr_tool.cpp
//@ env: TOOL_PRIORITY=25
//@ env[hip5.2]: TOOL_NAMES_ITSELF=1
CASE(another_rocr_tool_behind_the_shim) {
    check_counts(count_one_life(ORIGIN_HIP_MALLOC), 1, 1);
    check_counts(count_one_life(ORIGIN_TARGET_ALLOC), 1, 1);
}

/* Ahead of the shim it sees both owners allocate and free, and hides them from the shim's hooks. */
//@ preload: rocr_tool.cpp shim
//@ env: TOOL_PRIORITY=2000000000
//@ env[hip5.2]: TOOL_NAMES_ITSELF=1 HSA_TOOLS_LIB=libomphip.so.0
CASE(another_rocr_tool_ahead_of_the_shim) {
    check_counts(count_one_life(ORIGIN_HIP_MALLOC), 1, 1);
    check_counts(count_one_life(ORIGIN_TARGET_ALLOC), 2, 2);
}

//@ variant: ahead
//@ variant: behind
//@ preload[ahead]: ompt_tool.c shim
//@ preload[behind]: shim ompt_tool.c
/* LLVM 19 reaches its tool interface by opening libomp.so, which is not on the default path. */
//@ env[hip<6]: LD_LIBRARY_PATH=/usr/lib/llvm-19/lib
//@ only: clang
CASE(an_ompt_tool) { check_counts(count_one_life(ORIGIN_MAP), 1, 1); }

/* The wrapper hears of the shim's release too, and the shim of a free that the wrapper passes on. */
//@ variant: ahead
//@ variant: behind
//@ preload[ahead]: free_wrapper.c shim
//@ preload[behind]: shim free_wrapper.c
//@ only: clang
//@ misuse
CASE(another_wrapper_of_hip_free) {
    check_counts(count_one_life(ORIGIN_HIP_MALLOC), 0, 1);
    check_counts(count_one_life(ORIGIN_TARGET_ALLOC), 0, 1);
    struct buffer block = new_buffer(UNCACHED);
    CHECK_STATUS(hipFree(block.data), FREE_OF_OPENMPS);
    use(&block, 2);
    buffer_free(&block);
}

/* A rank chooses its GPU after OpenMP has allocated. The block is adopted, though no call names it. */
//@ env: OMPHIP_ADOPT=eager OMPHIP_LOG=info
//@ gpus: 2
//@ only: clang
//@ stderr: adopted block
CASE(eager_adoption_waits_for_the_program_to_start_hip) {
    struct buffer older = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
    int count = 0;
    setenv("HIP_VISIBLE_DEVICES", "0", 1);
    CHECK_HIP(hipGetDeviceCount(&count));
    CHECK_EQ(count, 1);
    struct buffer newer = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
    buffer_free(&older);
    buffer_free(&newer);
}

/* At this level HIP logs its start and every call, as the last variant shows. */
//@ env: AMD_LOG_LEVEL=3 OMPHIP_PARK_LIMIT=0
//@ variant: lazy
//@ variant: eager OMPHIP_ADOPT=eager
//@ variant: started START_HIP=1
//@ stderr-not[!started]: :3:
//@ stderr[started]: :3:
//@ only: lazy|clang
CASE(hip_is_not_started_for_openmp_alone) {
    if (getenv("START_HIP"))
        CHECK_HIP(hipInit(0));
    const enum origin origins[] = {ORIGIN_TARGET_ALLOC, ORIGIN_MAP, ORIGIN_GLOBAL};
    for (size_t i = 0; i < COUNT(origins); i++) {
        struct buffer buffer = buffer_allocate(UNCACHED, origins[i], 0);
        region_fill(buffer.data, 3, TOUCHED, 0);
        check_holds(&buffer, 3);
        buffer_free(&buffer);
    }
}

static int has_gcc_offloading_started(void) {
    return dlopen("libgomp-plugin-gcn.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

/* LLVM starts before `main` in any case. */
//@ only: gcc
CASE(openmp_is_not_started_for_hip_alone) {
    void *native = NULL;
    unsigned char bytes[TOUCHED];
    CHECK_HIP(hipMalloc(&native, TOUCHED));
    CHECK_HIP(hipMemset(native, 4, TOUCHED));
    CHECK_HIP(hipMemcpy(bytes, native, TOUCHED, hipMemcpyDeviceToHost));
    CHECK_FILLED(bytes, 4, TOUCHED);
    CHECK_HIP(hipFree(native));
    CHECK_HIP(hipDeviceSynchronize());
    CHECK(!has_gcc_offloading_started());
    CHECK_GE(omp_get_num_devices(), 1);
    CHECK(has_gcc_offloading_started());
}
