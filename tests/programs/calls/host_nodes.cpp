// The host nodes that stand in for copies between zero-copy maps, and between host pointers on HIP 5.2,
// while their graphs are copied, changed and destroyed.
//@ source: ../hazards/hold.c
//@ flags: -D_GNU_SOURCE
//@ needs: simulator
//@ only: hip5.2|hip>=6
//@ bars[hip5.2]: large
//@ bars[hip>=6]: apu
//@ misuse
#include "../hazards/hold.h"

#include <harness.h>

#include <cstring>
#include <functional>

namespace {

constexpr size_t SIZE = 4096;
using Pointer = unsigned char *;

// On both machines the CPU can use `hipMalloc` memory too.
Pointer new_array() {
    Pointer array = nullptr;
    if (getenv("CONTROL"))
        CHECK_HIP(hipMalloc(&array, SIZE));
    else
        array = new unsigned char[SIZE];
    std::memset(array, 0, SIZE);
    return array;
}

hipGraphExec_t instantiate(hipGraph_t graph) {
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    return exec;
}

void update(hipGraphExec_t exec, hipGraph_t graph) {
    hipGraphNode_t bad;
    hipGraphExecUpdateResult result;
    CHECK_HIP(hipGraphExecUpdate(exec, graph, &bad, &result));
    CHECK_HIP(hipGraphDestroy(graph));
}

struct Copies {
    Copies() {
        CHECK(omp_get_num_devices() > 0);
        CHECK_HIP(hipStreamCreate(&stream));
        std::memcpy(source, pattern(SIZE).data(), SIZE);
    }

    hipGraph_t built(Pointer target, size_t size = SIZE) {
        hipGraph_t graph;
        CHECK_HIP(hipGraphCreate(&graph, 0));
        CHECK_HIP(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, target, source, size, kind));
        return graph;
    }

    hipGraph_t captured(Pointer target, size_t size = SIZE) {
        hipGraph_t graph;
        CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        CHECK_HIP(hipMemcpyAsync(target, source, size, kind, stream));
        CHECK_HIP(hipStreamEndCapture(stream, &graph));
        return graph;
    }

    // The child is destroyed.
    hipGraph_t parent_of(hipGraph_t child) {
        hipGraph_t parent;
        CHECK_HIP(hipGraphCreate(&parent, 0));
        CHECK_HIP(hipGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
        CHECK_HIP(hipGraphDestroy(child));
        return parent;
    }

    // The copy inside the last parent.
    hipGraphNode_t embedded() {
        hipGraph_t child;
        hipGraphNode_t copy;
        size_t count = 1;
        CHECK_HIP(hipGraphChildGraphNodeGetGraph(node, &child));
        CHECK_HIP(hipGraphGetNodes(child, &copy, &count));
        return copy;
    }

    void check_only(Pointer target) {
        for (Pointer array : {first, second, elsewhere}) {
            CHECK_SAME(Bytes(array, array + SIZE), array == target ? pattern(SIZE) : Bytes(SIZE, 0));
            std::memset(array, 0, SIZE);
        }
    }

    // New nodes come first, and take the place of any that omphip has let go too soon.
    void check_launch(hipGraphExec_t exec, Pointer target) {
        hipGraph_t others[20];
        for (hipGraph_t &other : others) other = built(elsewhere);
        CHECK_HIP(hipGraphLaunch(exec, stream));
        CHECK_HIP(hipStreamSynchronize(stream));
        check_only(target);
        for (hipGraph_t other : others) CHECK_HIP(hipGraphDestroy(other));
        CHECK_HIP(hipGraphExecDestroy(exec));
    }

    void check_outlives(hipGraph_t graph, Pointer target) {
        const hipGraphExec_t exec = instantiate(graph);
        CHECK_HIP(hipGraphDestroy(graph));
        check_launch(exec, target);
    }

    void during_launch(hipGraphExec_t exec, const std::function<void()> &change) {
        hold_stream(stream);
        CHECK_HIP(hipGraphLaunch(exec, stream));
        CHECK(is_held());
        release_when_waited_for();
        change();
        end_hold();
        check_only(first);
    }

    const hipMemcpyKind kind = HIP_AT_LEAST(6, 0) || getenv("CONTROL") ? hipMemcpyDeviceToDevice : hipMemcpyHostToHost;
    const Pointer source = new_array(), first = new_array(), second = new_array(), elsewhere = new_array();
    hipStream_t stream;
    hipGraphNode_t node;
};

} // namespace

//@ variant: host_nodes
//@ variant: control CONTROL=1
CASE(a_change_leaves_an_earlier_launch_alone) {
    Copies it;
    hipGraphExec_t exec = instantiate(it.built(it.first));
    it.during_launch(exec, [&] {
        CHECK_HIP(hipGraphExecMemcpyNodeSetParams1D(exec, it.node, it.second, it.source, SIZE, it.kind));
    });
    it.check_launch(exec, it.second);

    exec = instantiate(it.captured(it.first));
    hipGraph_t next = it.captured(it.second);
    it.during_launch(exec, [&] { update(exec, next); });
    it.check_launch(exec, it.second);

    exec = instantiate(it.built(it.first));
    it.during_launch(exec, [&] {
        CHECK_HIP(hipGraphExecDestroy(exec));
        instantiate(it.built(it.elsewhere));
    });
}

CASE(a_copy_of_a_graph_outlives_it) {
    Copies it;
    it.check_outlives(it.captured(it.first), it.first);
    it.check_outlives(it.parent_of(it.parent_of(it.built(it.first))), it.first);

    hipGraph_t graph = it.built(it.first), clone;
    CHECK_HIP(hipGraphClone(&clone, graph));
    CHECK_HIP(hipGraphDestroyNode(it.node));
    it.check_outlives(clone, it.first);

    graph = it.parent_of(it.built(it.elsewhere));
    CHECK_HIP(hipGraphMemcpyNodeSetParams1D(it.embedded(), it.first, it.source, SIZE, it.kind));
    hipGraphExec_t exec = instantiate(graph);
    CHECK_HIP(hipGraphMemcpyNodeSetParams1D(it.embedded(), it.second, it.source, SIZE, it.kind));
    it.check_launch(exec, it.first);
    it.check_outlives(graph, it.second);

    // HIP 5.2 refuses this change on its own memory too.
    if (!HIP_AT_LEAST(6, 0))
        return;
    graph = it.built(it.second);
    exec = instantiate(it.parent_of(it.built(it.first)));
    CHECK_HIP(hipGraphExecChildGraphNodeSetParams(exec, it.node, graph));
    CHECK_HIP(hipGraphDestroy(graph));
    it.check_launch(exec, it.second);
}

#if HIP_AT_LEAST(6, 4)
//@ only: hip>=6.4
CASE(a_child_that_is_given_as_parameters_is_outlived) {
    Copies it;
    hipGraph_t parent;
    hipGraphNode_t node;
    hipGraphNodeParams params{};
    params.type = hipGraphNodeTypeGraph;
    const auto with_child = [&](Pointer target, const std::function<hipError_t()> &call) {
        params.graph.graph = it.built(target);
        CHECK_HIP(call());
        CHECK_HIP(hipGraphDestroy(params.graph.graph));
    };
    CHECK_HIP(hipGraphCreate(&parent, 0));
    with_child(it.first, [&] { return hipGraphAddNode(&node, parent, nullptr, 0, &params); });
    it.check_launch(instantiate(parent), it.first);
    with_child(it.second, [&] { return hipGraphNodeSetParams(node, &params); });
    it.check_launch(instantiate(parent), it.second);
    const hipGraphExec_t exec = instantiate(parent);
    with_child(it.first, [&] { return hipGraphExecNodeSetParams(exec, node, &params); });
    it.check_launch(exec, it.first);
}
#endif

// No two nodes are alike. `costs.rs` compares what omphip keeps after few and many rounds.
CASE(graphs_come_and_go) {
    Copies it;
    const size_t rounds = getenv("ROUNDS") ? strtoul(getenv("ROUNDS"), nullptr, 10) : 10;
    const hipGraphExec_t updated = instantiate(it.captured(it.first));
    const hipGraph_t lasting = it.built(it.first);
    const hipGraphNode_t node = it.node;
    const hipGraphExec_t changed = instantiate(lasting);
    for (size_t size = SIZE - rounds + 1; size <= SIZE; size++) {
        update(updated, it.captured(it.first, size));
        CHECK_HIP(hipGraphLaunch(updated, it.stream));
        CHECK_HIP(hipGraphMemcpyNodeSetParams1D(node, it.elsewhere, it.source, size, it.kind));
        CHECK_HIP(hipGraphExecMemcpyNodeSetParams1D(changed, node, it.second, it.source, size, it.kind));
        const hipGraph_t parent = it.parent_of(it.built(it.elsewhere + SIZE - size, size));
        CHECK_HIP(hipGraphExecDestroy(instantiate(parent)));
        CHECK_HIP(hipGraphDestroy(parent));
    }
    CHECK_HIP(hipStreamSynchronize(it.stream));
    it.check_only(it.first);
    it.check_launch(changed, it.second);
}
