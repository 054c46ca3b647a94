/* After peer access is enabled, a kernel on the other GPU reaches blocks that HIP has never met. */
//@ gpus: 2
//@ bars: large
//@ compilers: clang gcc
//@ link: -lhsa-runtime64
//@ origins: target_alloc map
//@ only: clang|!hip_malloc
#include <harness.h>

#include <hsa/hsa_ext_amd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { SIZE = 4 << 20, TOUCHED = 64 };

/* AMD's runtime, like GCC's, grants a block to its own GPU only. Debian's LLVM grants it to all. */
static struct buffer private_block(int value) {
    const struct buffer block = buffer_allocate(SIZE, selected_origin(), 0);
#ifdef __clang__
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    if (block.origin != ORIGIN_HIP_MALLOC) {
        CHECK_EQ(hsa_amd_pointer_info(block.data, &info, NULL, NULL, NULL), HSA_STATUS_SUCCESS);
        CHECK_EQ(hsa_amd_agents_allow_access(1, &info.agentOwner, NULL, block.base), HSA_STATUS_SUCCESS);
    }
#endif
    region_fill(block.data, value, TOUCHED, 0);
    return block;
}

static void check_peer_reads(struct buffer block, int value) {
    unsigned char bytes[TOUCHED];
    region_read(bytes, block.data, TOUCHED, 1);
    CHECK_FILLED(bytes, value, TOUCHED);
    buffer_free(&block);
}

//@ without-shim[target_alloc hip7.2]: crashes
CASE(earlier_and_later_blocks) {
    const struct buffer earlier = private_block(1);
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipDeviceEnablePeerAccess(0, 0));
    check_peer_reads(private_block(2), 2);
    check_peer_reads(earlier, 1);
}

/* HIP's own call does nothing, so there is no control. */
//@ only: target_alloc
CASE(through_a_context) {
    hipCtx_t context;
    const struct buffer earlier = private_block(1);
    CHECK_HIP(hipDevicePrimaryCtxRetain(&context, 0));
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipCtxEnablePeerAccess(context, 0));
    check_peer_reads(private_block(2), 2);
    check_peer_reads(earlier, 1);
}
