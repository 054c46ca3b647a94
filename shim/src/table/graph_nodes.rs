//! Graphs and their nodes.

use super::*;

hip_wrappers! {
    // Graph nodes: each is added, changed in its graph, and changed in an executable graph.
    "hip_4.3" hipGraphAddMemcpyNode1D (out: Out, graph: Address, after: List, count: usize, dst: Address, src: Address, n: usize, k: CopyKind)
        copy(dst, src, n, k).added(out, graph, after, count);
    "hip_4.5" hipGraphMemcpyNodeSetParams1D (node: Address, dst: Address, src: Address, n: usize, k: CopyKind)
        copy(dst, src, n, k).set(node);
    "hip_4.5" hipGraphExecMemcpyNodeSetParams1D (exec: Address, node: Address, dst: Address, src: Address, n: usize, k: CopyKind)
        copy(dst, src, n, k).set_in(exec, node);
    "hip_4.3" hipGraphAddMemcpyNode (out: Out, graph: Address, after: List, count: usize, p: Directed)
        described(p.0).added(out, graph, after, count);
    "hip_4.4" hipGraphMemcpyNodeSetParams (node: Address, p: Directed) described(p.0).set(node);
    "hip_4.5" hipGraphExecMemcpyNodeSetParams (exec: Address, node: Address, p: Directed) described(p.0).set_in(exec, node);
    "hip_4.5" hipGraphAddMemcpyNodeToSymbol (out: Out, graph: Address, after: List, count: usize, symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(from(src, n, k)).added(out, graph, after, count),
        |f| Part::to(symbol, offset, n, k).add_node(out, f, |at| hipGraphAddMemcpyNode1D::wrapper(out, graph, after, count, at, src, n, k));
    "hip_4.5" hipGraphMemcpyNodeSetParamsToSymbol (node: Address, symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(from(src, n, k)).set(node),
        |f| Part::to(symbol, offset, n, k).set_node(node, f, |at| hipGraphMemcpyNodeSetParams1D::wrapper(node, at, src, n, k));
    "hip_4.5" hipGraphExecMemcpyNodeSetParamsToSymbol (exec: Address, node: Address, symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(from(src, n, k)).set_in(exec, node),
        |f| Part::to(symbol, offset, n, k).set_node(node, f, |at| hipGraphExecMemcpyNodeSetParams1D::wrapper(exec, node, at, src, n, k));
    "hip_4.5" hipGraphAddMemcpyNodeFromSymbol (out: Out, graph: Address, after: List, count: usize, dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(to(dst, n, k)).added(out, graph, after, count),
        |f| Part::from(symbol, offset, n, k).add_node(out, f, |at| hipGraphAddMemcpyNode1D::wrapper(out, graph, after, count, dst, at, n, k));
    "hip_4.5" hipGraphMemcpyNodeSetParamsFromSymbol (node: Address, dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(to(dst, n, k)).set(node),
        |f| Part::from(symbol, offset, n, k).set_node(node, f, |at| hipGraphMemcpyNodeSetParams1D::wrapper(node, dst, at, n, k));
    "hip_4.5" hipGraphExecMemcpyNodeSetParamsFromSymbol (exec: Address, node: Address, dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind)
        with_symbol(to(dst, n, k)).set_in(exec, node),
        |f| Part::from(symbol, offset, n, k).set_node(node, f, |at| hipGraphExecMemcpyNodeSetParams1D::wrapper(exec, node, dst, at, n, k));
    "hip_4.3" hipGraphAddMemsetNode (out: Out, graph: Address, after: List, count: usize, p: *const Fill)
        described(p).added(out, graph, after, count);
    "hip_4.4" hipGraphMemsetNodeSetParams (node: Address, p: *const Fill) described(p).set(node);
    "hip_4.5" hipGraphExecMemsetNodeSetParams (exec: Address, node: Address, p: *const Fill) described(p).set_in(exec, node);
    "hip_5.6" hipDrvGraphAddMemcpyNode (out: Out, graph: Address, after: List, count: usize, p: *const DriverCopy3D, context: Opaque)
        driver_copy(p).added(out, graph, after, count);
    "hip_6.0" hipDrvGraphMemcpyNodeSetParams (node: Address, p: *const DriverCopy3D) driver_copy(p).set(node);
    "hip_6.2" hipDrvGraphExecMemcpyNodeSetParams (exec: Address, node: Address, p: *const DriverCopy3D, context: Opaque)
        driver_copy(p).set_in(exec, node);
    "hip_5.6" hipDrvGraphAddMemsetNode (out: Out, graph: Address, after: List, count: usize, p: *const DriverFill, context: Opaque)
        driver_fill(p).added(out, graph, after, count);
    "hip_6.2" hipDrvGraphExecMemsetNodeSetParams (exec: Address, node: Address, p: *const DriverFill, context: Opaque)
        driver_fill(p).set_in(exec, node);
    "hip_6.4" hipGraphAddBatchMemOpNode (out: Out, graph: Address, after: List, count: usize, p: *const ValueOps)
        uses(inside(p));
    "hip_6.4" hipGraphBatchMemOpNodeSetParams (node: Address, p: *const ValueOps) uses(inside(p));
    "hip_6.4" hipGraphExecBatchMemOpNodeSetParams (exec: Address, node: Address, p: *const ValueOps) uses(inside(p));
    "hip_5.5" hipGraphAddNode (out: Out, graph: Address, after: List, count: usize, p: *const Node)
        described(p).added(out, graph, after, count), |f| graphs::add_child(out, child_of(p), f);
    "hip_6.2" hipGraphNodeSetParams (node: Address, p: *const Node) described(p).set(node),
        |f| graphs::update(node, node, child_of(p), f);
    "hip_6.2" hipGraphExecNodeSetParams (exec: Address, node: Address, p: *const Node) described(p).set_in(exec, node),
        |f| graphs::update(exec, node, child_of(p), f);
    "hip_5.5" hipGraphAddMemFreeNode (out: Out, graph: Address, after: List, count: usize, p: Address) asks(p);
    "hip_6.2" hipDrvGraphAddMemFreeNode (out: Out, graph: Address, after: List, count: usize, p: Address) asks(p);

    // Whole graphs, which pass on what their nodes bring with them.
    "hip_4.5" hipGraphClone (out: Out, graph: Address) does(CopiesGraph { copy: out, graph, is_executable: false }),
        |f| graphs::copy(out, graph, f);
    "hip_4.5" hipGraphAddChildGraphNode (out: Out, graph: Address, after: Opaque, count: usize, child: Address) plain(),
        |f| graphs::add_child(out, child, f);
    "hip_4.5" hipGraphExecChildGraphNodeSetParams (exec: Address, node: Address, child: Address) plain(),
        |f| graphs::update(exec, node, child, f);
    "hip_4.5" hipGraphExecUpdate (exec: Address, graph: Address, bad_node: Opaque, result: Opaque) does(UpdatesGraph(exec, graph)),
        |f| graphs::update(exec, graphs::ALL_NODES, graph, f);
    "hip_4.3" hipGraphDestroy (graph: Address) does(ForgetsGraph(Some(graph))),
        |f| graphs::destroy(graph, f);
    "hip_4.5" hipGraphDestroyNode (node: Address) does(ForgetsGraph(None)), |f| graphs::destroy_node(node, f);
    "hip_4.3" hipGraphExecDestroy (exec: Address) does(ForgetsGraph(Some(exec))), |f| graphs::destroy_executable(exec, f);

    // Executable graphs.
    "hip_4.3" hipGraphInstantiate (out: Out, graph: Address, bad_node: Opaque, log: Opaque, n: usize) does(CopiesGraph { copy: out, graph, is_executable: true }),
        |f| graphs::copy(out, graph, f);
    "hip_4.5" hipGraphInstantiateWithFlags (out: Out, graph: Address, flags: u64) does(CopiesGraph { copy: out, graph, is_executable: true }),
        |f| graphs::copy(out, graph, f);
    "hip_6.1" hipGraphInstantiateWithParams (out: Out, graph: Address, params: Opaque) does(CopiesGraph { copy: out, graph, is_executable: true }),
        |f| graphs::copy(out, graph, f);
    "hip_4.3" hipGraphLaunch + "hip_5.3" (exec: Address, s: Stream) does(LaunchesGraph(s, exec)).on(s),
        |f| graphs::launch(exec, s, f);
}
