// A graph's launch waits if one of its nodes made it complete without omphip. That follows the node
// into every graph that is made from its own, and into no other.
//@ bars: large
//@ needs: simulator
//@ misuse
#include "../hazards/hold.h"
#include "trial.h"

#include <cstring>

namespace {

constexpr size_t PITCH = 64, ROWS = 4, BYTES = PITCH * ROWS;

struct Copy {
    explicit Copy(enum origin origin) : source(pattern(BYTES), origin) {
        CHECK_HIP(hipHostMalloc(reinterpret_cast<void **>(&target), BYTES, 0));
        copy.srcPtr = {source.data, PITCH, PITCH, ROWS};
        copy.dstPtr = {target, PITCH, PITCH, ROWS};
        copy.extent = {PITCH, ROWS, 1};
        copy.kind = hipMemcpyDeviceToHost;
        CHECK_HIP(hipGraphCreate(&graph, 0));
        CHECK_HIP(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
    }

    // A launch that is expected to return first would never return if it waited.
    void check_launch(hipGraphExec_t exec, bool is_complete) const {
        std::memset(target, 0, BYTES);
        hold_stream(side_stream());
        if (is_complete)
            release_when_waited_for();
        CHECK_HIP(hipGraphLaunch(exec, side_stream()));
        CHECK_SAME(Bytes(target, target + BYTES), is_complete ? pattern(BYTES) : Bytes(BYTES, 0));
        end_hold();
        CHECK_HIP(hipGraphExecDestroy(exec));
    }

    const Buffer source;
    unsigned char *target = nullptr;
    hipMemcpy3DParms copy{};
    hipGraph_t graph;
    hipGraphNode_t node;
};

hipGraphExec_t instantiate(hipGraph_t graph) {
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    return exec;
}

hipGraph_t parent_of(hipGraph_t child, hipGraphNode_t *node) {
    hipGraph_t parent;
    CHECK_HIP(hipGraphCreate(&parent, 0));
    CHECK_HIP(hipGraphAddChildGraphNode(node, parent, nullptr, 0, child));
    return parent;
}

} // namespace

//@ only: hip5.7|hip6.4|hip7.2
//@ without-shim: passes
CASE(clones_parents_and_updates_wait_as_their_graph_does) {
    const Copy ours(ORIGIN_TARGET_ALLOC), hips(ORIGIN_HIP_MALLOC);
    hipGraph_t clone;
    hipGraphNode_t node;
    CHECK_HIP(hipGraphClone(&clone, ours.graph));
    ours.check_launch(instantiate(clone), true);
    ours.check_launch(instantiate(parent_of(ours.graph, &node)), true);

    // The copy is put into a graph that is already inside its parent.
    hipGraph_t empty, embedded;
    CHECK_HIP(hipGraphCreate(&empty, 0));
    const hipGraph_t parent = parent_of(empty, &node);
    CHECK_HIP(hipGraphChildGraphNodeGetGraph(node, &embedded));
    CHECK_HIP(hipGraphAddMemcpyNode(&node, embedded, nullptr, 0, &ours.copy));
    ours.check_launch(instantiate(parent), true);

#if HIP_AT_LEAST(6, 4)
    hipGraphNodeParams child{};
    child.type = hipGraphNodeTypeGraph;
    child.graph.graph = ours.graph;
    CHECK_HIP(hipGraphAddNode(&node, empty, nullptr, 0, &child));
    ours.check_launch(instantiate(empty), true);
#endif

    hipGraphExec_t updated = instantiate(hips.graph);
    hipGraphExecUpdateResult result;
    // Some versions refuse to change a copy's ends.
    if (hipGraphExecUpdate(updated, ours.graph, &node, &result) == hipSuccess)
        ours.check_launch(updated, true);
    updated = instantiate(parent_of(hips.graph, &node));
    if (hipGraphExecChildGraphNodeSetParams(updated, node, ours.graph) == hipSuccess)
        ours.check_launch(updated, true);

    // New graphs get the handles of these.
    CHECK_HIP(hipGraphDestroyNode(ours.node));
    CHECK_HIP(hipGraphDestroy(ours.graph));
    CHECK_HIP(hipGraphDestroy(clone));
    for (int round = 0; round < 3; round++) {
        const Copy next(ORIGIN_HIP_MALLOC);
        next.check_launch(instantiate(next.graph), false);
    }
}

#if HIP_AT_LEAST(5, 7)
//@ only: hip>=5.7
CASE(a_per_thread_capture_ends) {
    const Buffer block(pattern(BYTES), ORIGIN_TARGET_ALLOC);
    hipGraph_t graph;
    CHECK_HIP(hipStreamBeginCapture_spt(side_stream(), hipStreamCaptureModeGlobal));
    CHECK_HIP(hipMemsetAsync(block.data, 7, BYTES, side_stream()));
    CHECK_HIP(hipStreamEndCapture_spt(side_stream(), &graph));
    CHECK_HIP(hipGraphLaunch(instantiate(graph), side_stream()));
    CHECK_HIP(hipStreamSynchronize(side_stream()));
    CHECK_SAME(block.read(), Bytes(BYTES, 7));
}
#endif
