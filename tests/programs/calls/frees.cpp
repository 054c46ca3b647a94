// HIP's ways to free memory, which leave OpenMP's with OpenMP.
//@ bars: small large
//@ misuse
#include "trial.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace {

// The block still holds its data, is no one else's, and HIP can still fill it.
void check_stays_openmps(unsigned char *block, const Bytes &content) {
    const Buffer next(pattern(BLOCK_SIZE, 99), ORIGIN_HIP_MALLOC);
    CHECK(next.data != block);
    Bytes bytes(BLOCK_SIZE);
    region_read(bytes.data(), block, BLOCK_SIZE, 0);
    CHECK_SAME(bytes, content);
    CHECK_HIP(hipMemset(block, 7, BLOCK_SIZE));
    region_read(bytes.data(), block, BLOCK_SIZE, 0);
    CHECK_SAME(bytes, Bytes(BLOCK_SIZE, 7));
}

// As the block's first meeting with HIP, and as a later one.
template <class Free> void try_free(const char *name, Place place, const Free &release) {
    for (bool used_before : {false, true})
        run_trial(name, [&](Trial &trial) {
            const Block block = trial.add_block(place);
            size_t size = 0;
            if (used_before)
                EXPECT_HIP(trial, hipMemPtrGetInfo(block.data, &size));
            // HIP 5.2 refuses memory that is not its own, and a caller may rely on that.
            const bool is_refused = !trial.is_control && !HIP_AT_LEAST(5, 5);
            EXPECT_EQ(trial, release(block.data) == (is_refused ? hipErrorInvalidValue : hipSuccess), true);
            (void)hipGetLastError();
            CHECK_HIP(hipDeviceSynchronize());
            if (!trial.is_control)
                check_stays_openmps(block.data, block.model);
        });
}

#if HIP_AT_LEAST(5, 7)
// A free node is meant for a graph's own allocations, so the graph is never launched.
template <class Add> void try_free_node(const char *name, const Add &add) {
    run_trial(name, [&](Trial &trial) {
        hipGraph_t graph;
        hipGraphNode_t node;
        CHECK_HIP(hipGraphCreate(&graph, 0));
        OBSERVE(trial, add(&node, graph, trial.add(Place::Device)));
        trial.expect_data();
    });
}
#endif

} // namespace

//@ without-shim[hip5.2]: fails
//@ without-shim[hip5.7|hip6.4 small]: fails
CASE(frees) {
    const auto free_async = [](void *block) { return hipFreeAsync(block, side_stream()); };
    try_free("hipFree", Place::Device, [](void *block) { return hipFree(block); });
    try_free("hipFree host", Place::Host, [](void *block) { return hipFree(block); });
    try_free("hipFreeAsync", Place::Device, free_async);
    try_free("hipHostFree", Place::Host, [](void *block) { return hipHostFree(block); });
    try_free("hipFreeHost", Place::Host, [](void *block) { return hipFreeHost(block); });
#if HIP_AT_LEAST(5, 7)
    try_free_node("hipGraphAddMemFreeNode", [](auto node, auto graph, void *block) {
        return hipGraphAddMemFreeNode(node, graph, nullptr, 0, block);
    });
#endif
#if HIP_AT_LEAST(6, 4)
    try_free_node("hipDrvGraphAddMemFreeNode", [](auto node, auto graph, void *block) {
        return hipDrvGraphAddMemFreeNode(node, graph, nullptr, 0, block);
    });
    try_free_node("hipGraphAddNode free", [](auto node, auto graph, void *block) {
        hipGraphNodeParams parameters{};
        parameters.type = hipGraphNodeTypeMemFree;
        parameters.free.dptr = block;
        return hipGraphAddNode(node, graph, nullptr, 0, &parameters);
    });
#endif
}

// Some versions refuse to register their own pinned memory. OpenMP's was no concern of HIP's before
// the shim, so a program may well register it, and must still be able to.
CASE(pinning_what_openmp_has_pinned) {
    Trial trial(false);
    const Block block = trial.add_block(Place::Host);
    CHECK_HIP(hipHostRegister(block.data, BLOCK_SIZE, hipHostRegisterDefault));
    check_stays_openmps(block.data, block.model);
    CHECK_HIP(hipHostUnregister(block.data));
    check_stays_openmps(block.data, Bytes(BLOCK_SIZE, 7));
}

// HIP drops every record here, those of blocks and variables that it only borrowed too.
CASE(device_reset) {
    Trial trial(false);
    take_fresh_variable();
    const Block blocks[] = {trial.add_block(Place::Device), trial.add_block(Place::Host),
                            trial.add_block(Place::Variable)};
    const Block never_used = trial.add_block(Place::Device);
    size_t size = 0;
    for (const Block &block : blocks)
        CHECK_HIP(hipMemPtrGetInfo(block.data, &size));
    CHECK_HIP(hipDeviceReset());
    check_stays_openmps(never_used.data, never_used.model);
    for (const Block &block : blocks) {
        check_stays_openmps(block.data, block.model);
        CHECK_HIP(hipMemPtrGetInfo(block.data, &size));
        CHECK_EQ(size, BLOCK_SIZE);
    }
}
