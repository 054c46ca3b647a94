/* HIP's record of a block lasts as long as it is needed, and no longer. */
#include "steps.h"

#include <stdlib.h>
#include <string.h>

/* Codes that map their arrays for each step replay one graph on them. The control keeps its block.
 * A small block comes back at its address for certain: see below. A large one's can be taken by HIP's queues. */
//@ origins: target_alloc map
//@ only: clang|map !checked
CASE(a_graph_replays_on_a_block_that_was_freed_and_allocated_again) {
    const hipStream_t stream = new_stream();
    struct buffer copy = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, 0), buffer = new_buffer(UNCACHED);
    const unsigned char *const address = buffer.data;
    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK_HIP(hipMemcpyAsync(copy.data, buffer.data, TOUCHED, hipMemcpyDeviceToDevice, stream));
    CHECK_HIP(hipMemsetAsync(buffer.data, 0x77, TOUCHED, stream));
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));

    for (int step = 1; step <= 3; step++) {
        store(&buffer, step);
        CHECK_HIP(hipGraphLaunch(executable, stream));
        CHECK_HIP(hipStreamSynchronize(stream));
        check_holds(&copy, step);
        check_holds(&buffer, 0x77);
        if (buffer.origin != ORIGIN_HIP_MALLOC) {
            buffer_free(&buffer);
            CHECK_HIP(hipDeviceSynchronize());
            buffer = new_buffer(UNCACHED);
            CHECK_EQ(buffer.data, address);
        }
    }
    CHECK_HIP(hipGraphExecDestroy(executable));
    CHECK_HIP(hipGraphDestroy(graph));
    buffer_free(&copy);
    buffer_free(&buffer);
}

/* The address of a block that has gone back to ROCr, with or without having met HIP. */
static unsigned char *freed_address(size_t size, int meets_hip) {
    struct buffer block = meets_hip ? used_block(size) : buffer_allocate(size, ORIGIN_TARGET_ALLOC, 0);
    unsigned char *const address = block.data;
    buffer_free(&block);
    CHECK_HIP(hipDeviceSynchronize());
    return address;
}

/* ROCr cuts small blocks from a larger one by best fit, so the same pages come back. The checker
 * gives each block pages of its own. */
//@ only: !checked
CASE(a_freed_address_comes_back_from_either_runtime_with_a_new_record) {
    warm_up(0);
    const enum origin next[] = {ORIGIN_HIP_MALLOC, ORIGIN_TARGET_ALLOC};
    for (int meets_hip = 0; meets_hip < 2; meets_hip++) {
        for (size_t i = 0; i < COUNT(next); i++) {
            const unsigned char *const address = freed_address(UNCACHED, meets_hip);
            struct buffer again = buffer_allocate(UNCACHED - 100, next[i], 0);
            CHECK_EQ(again.data, address);
            use(&again, 9);
            /* If this did nothing, as for OpenMP's memory, the next round would get another address. */
            buffer_free(&again);
            CHECK_HIP(hipDeviceSynchronize());
            CHECK_EQ(freed_address(UNCACHED, 0), address);
        }
    }
}

/* HIP's answers about host memory depend on its version, so other host memory is the control. */
CASE(a_freed_address_comes_back_from_malloc_as_host_memory) {
    warm_up(0);
    static char control[TOUCHED];
    hipPointerAttribute_t expected, actual;
    const hipError_t expected_status = hipPointerGetAttributes(&expected, control);
    for (int meets_hip = 0; meets_hip < 2; meets_hip++) {
        unsigned char *const address = freed_address(64 * MIB, meets_hip) + 32 * MIB;
        /* Blocks of this size are mapped one by one, and fill the highest gaps first. */
        enum { PIECE = 40 << 20, MOST_PIECES = 100 };
        unsigned char *piece = NULL;
        for (int i = 0; (uintptr_t)address - (uintptr_t)piece >= PIECE - TOUCHED; i++) {
            CHECK_LE(i, MOST_PIECES);
            piece = malloc(PIECE);
        }
        unsigned char *const host = piece + ((uintptr_t)address - (uintptr_t)piece);

        CHECK_STATUS(hipPointerGetAttributes(&actual, host), expected_status);
        if (expected_status == hipSuccess)
            CHECK_EQ(memory_type(&actual), memory_type(&expected));
        CHECK_STATUS(hipFree(host), hipFree(control));
        struct buffer block = used_block(TOUCHED);
        memset(host, 0x42, TOUCHED);
        CHECK_HIP(hipMemcpy(block.data, host, TOUCHED, hipMemcpyDefault));
        check_holds(&block, 0x42);
        buffer_free(&block);
    }
}

/* Far more than HIP 5.2 itself loses at each reset. */
#define BLOCK (100 * MIB)

//@ variant: lazy
//@ variant: eager OMPHIP_ADOPT=eager
//@ only: clang|lazy
CASE(blocks_outlive_a_device_reset) {
    warm_up(0);
    struct buffer live = used_block(BLOCK), global = buffer_allocate(TOUCHED, ORIGIN_GLOBAL, 0);
    use(&global, 0x11);
    uint64_t settled = 0;
    for (int round = 0; round < 3; round++) {
        struct buffer freed_before = used_block(BLOCK), freed_after = used_block(BLOCK);
        buffer_free(&freed_before);
        CHECK_HIP(hipDeviceReset());
        buffer_free(&freed_after);

        /* These may get the addresses of the freed blocks, which the shim must no longer touch. */
        struct buffer native[2];
        for (size_t i = 0; i < COUNT(native); i++) {
            native[i] = buffer_allocate(BLOCK, ORIGIN_HIP_MALLOC, 0);
            use(&native[i], 0x20);
        }
        CHECK_HIP(hipDeviceSynchronize());
        for (size_t i = 0; i < COUNT(native); i++) {
            check_holds(&native[i], 0x20);
            check_record(&native[i]);
            buffer_free(&native[i]);
        }

        check_holds(&live, 0x11 + round);
        check_holds(&global, 0x11 + round);
        use(&live, 0x12 + round);
        use(&global, 0x12 + round);
        if (round == 0)
            settled = vram_in_use();
        CHECK_LE(vram_in_use(), settled + BLOCK / 2);
    }
    buffer_free(&global);
    buffer_free(&live);
}
