// Graph copies from host memory to host memory, which HIP cannot launch before 5.5.
//@ bars: small large
#include "transfer.h"

namespace {

constexpr size_t SIZE = 1000;
constexpr hipMemcpyKind ON_HOST = hipMemcpyHostToHost;

// Device memory goes to `first`, from there to `second`, and from there to device memory again.
// Only a copy that keeps its place in the stream passes the data on.
struct Relay {
    void check(hipGraphExec_t exec) {
        for (unsigned launch = 1; launch <= 3; launch++) {
            source.write(pattern(SIZE, launch));
            CHECK_HIP(hipGraphLaunch(exec, side_stream()));
            CHECK_HIP(hipStreamSynchronize(side_stream()));
            CHECK_SAME(second, pattern(SIZE, launch));
            CHECK_SAME(target.read(), pattern(SIZE, launch));
        }
    }

    hipGraph_t captured(hipMemcpyKind kind) {
        const hipStream_t stream = side_stream();
        hipGraph_t graph;
        CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
        CHECK_HIP(hipMemcpyAsync(first.data(), source.data, SIZE, hipMemcpyDeviceToHost, stream));
        CHECK_HIP(hipMemcpyAsync(second.data(), first.data(), SIZE, kind, stream));
        CHECK_HIP(hipMemcpyAsync(target.data, second.data(), SIZE, hipMemcpyHostToDevice, stream));
        CHECK_HIP(hipStreamEndCapture(stream, &graph));
        return graph;
    }

    // The node in the middle copies to `to`.
    hipGraph_t built(void *to, hipMemcpyKind kind = ON_HOST) {
        hipGraph_t graph;
        hipGraphNode_t out, in;
        CHECK_HIP(hipGraphCreate(&graph, 0));
        CHECK_HIP(hipGraphAddMemcpyNode1D(&out, graph, nullptr, 0, first.data(), source.data, SIZE,
                                          hipMemcpyDeviceToHost));
        CHECK_HIP(hipGraphAddMemcpyNode1D(&middle, graph, &out, 1, to, first.data(), SIZE, kind));
        CHECK_HIP(hipGraphAddMemcpyNode1D(&in, graph, &middle, 1, target.data, second.data(), SIZE,
                                          hipMemcpyHostToDevice));
        return graph;
    }

    Buffer source{SIZE, ORIGIN_HIP_MALLOC}, target{SIZE, ORIGIN_HIP_MALLOC};
    Bytes first = Bytes(SIZE), second = Bytes(SIZE), elsewhere = Bytes(SIZE);
    hipGraphNode_t middle = nullptr;
};

hipGraphExec_t instantiated(hipGraph_t graph) {
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    return exec;
}

} // namespace

//@ without-shim[hip5.2]: refused
//@ without-shim[hip>=5.5 small]: passes
CASE(host_to_host_copies_in_graphs) {
    Relay relay;
    for (hipMemcpyKind kind : {ON_HOST, hipMemcpyDefault}) {
        relay.check(instantiated(relay.built(relay.second.data(), kind)));
        relay.check(instantiated(relay.captured(kind)));
    }

    // An executable graph, and a clone, outlive the graph that they came from.
    hipGraph_t graph = relay.built(relay.second.data()), clone;
    const hipGraphExec_t exec = instantiated(graph);
    CHECK_HIP(hipGraphClone(&clone, graph));
    CHECK_HIP(hipGraphDestroy(graph));
    relay.check(exec);
    relay.check(instantiated(clone));

    // A change to one executable graph leaves another of the same graph alone.
    graph = relay.built(relay.elsewhere.data());
    const hipGraphExec_t changed = instantiated(graph), unchanged = instantiated(graph);
    CHECK_HIP(hipGraphExecMemcpyNodeSetParams1D(changed, relay.middle, relay.second.data(),
                                                relay.first.data(), SIZE, ON_HOST));
    relay.check(changed);
    CHECK_SAME(relay.elsewhere, Bytes(SIZE, 0));
    CHECK_HIP(hipGraphLaunch(unchanged, side_stream()));
    CHECK_HIP(hipStreamSynchronize(side_stream()));
    CHECK_SAME(relay.elsewhere, relay.first);

    // Later versions are left alone: the node stays a copy node.
    if (HIP_AT_LEAST(5, 5)) {
        hipGraphNodeType type;
        relay.built(relay.second.data());
        CHECK_HIP(hipGraphNodeGetType(relay.middle, &type));
        CHECK_EQ(type, hipGraphNodeTypeMemcpy);
    }
}

//@ only: hip<5.5
CASE(host_to_host_nodes_of_every_shape) {
    const Function line =
        FUNCTION(1, HOST_TO_HOST, hipGraphAddMemcpyNode1D, NEW_NODE, LINE, t.kind);
    const Function box = FUNCTION(3, HOST_TO_HOST, hipGraphAddMemcpyNode, NEW_NODE, BOX);
    try_all({
        line,
        SETTER(&line, 1, HOST_TO_HOST, hipGraphMemcpyNodeSetParams1D, *t.node, LINE, t.kind),
        SETTER(&line, 1, HOST_TO_HOST, hipGraphExecMemcpyNodeSetParams1D, t.exec, *t.node, LINE,
               t.kind),
        box,
        SETTER(&box, 3, HOST_TO_HOST, hipGraphMemcpyNodeSetParams, *t.node, BOX),
        SETTER(&box, 3, HOST_TO_HOST, hipGraphExecMemcpyNodeSetParams, t.exec, *t.node, BOX),
        FUNCTION(1, HOST_TO_HOST, hipMemcpyAsync, LINE, t.kind, t.stream),
        FUNCTION(2, HOST_TO_HOST, hipMemcpy2DAsync, ROWS, t.stream),
        FUNCTION(3, HOST_TO_HOST, hipMemcpy3DAsync, BOX, t.stream),
    });
}
