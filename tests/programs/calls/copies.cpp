// Every copy between pointers, and the graph nodes that copy.
//@ bars: small large
//@ misuse
#include "transfer.h"

#define DRIVER_ROWS address_of(t.driver_2d())
#define DRIVER_BOX address_of(t.driver_3d())

//@ without-shim[large]: fails
CASE(copies_1d) {
    try_all({
        FUNCTION(1, ANY, hipMemcpy, LINE, t.kind),
        FUNCTION(1, ANY, hipMemcpy_spt, LINE, t.kind),
        FUNCTION(1, ANY, hipMemcpyAsync, LINE, t.kind, t.stream),
        FUNCTION(1, ANY, hipMemcpyAsync_spt, LINE, t.kind, t.stream),
        FUNCTION(1, ANY, hipMemcpyWithStream, LINE, t.kind, t.stream),
        FUNCTION(1, HOST_TO_DEVICE, hipMemcpyHtoD, LINE),
        FUNCTION(1, HOST_TO_DEVICE, hipMemcpyHtoDAsync, LINE, t.stream),
        FUNCTION(1, DEVICE_TO_HOST, hipMemcpyDtoH, LINE),
        FUNCTION(1, DEVICE_TO_HOST, hipMemcpyDtoHAsync, LINE, t.stream),
        FUNCTION(1, DEVICE_TO_DEVICE, hipMemcpyDtoD, LINE),
        FUNCTION(1, DEVICE_TO_DEVICE, hipMemcpyDtoDAsync, LINE, t.stream),
        FUNCTION(1, DEVICE_TO_DEVICE, hipMemcpyPeer, t.to, 0, t.from, 0, t.width),
        FUNCTION(1, DEVICE_TO_DEVICE, hipMemcpyPeerAsync, t.to, 0, t.from, 0, t.width, t.stream),
    });
}

CASE(copies_2d) {
    try_all({
        FUNCTION(2, ANY, hipMemcpy2D, ROWS),
        FUNCTION(2, ANY, hipMemcpy2D_spt, ROWS),
        FUNCTION(2, ANY, hipMemcpy2DAsync, ROWS, t.stream),
        FUNCTION(2, ANY, hipMemcpyParam2D, DRIVER_ROWS),
        FUNCTION(2, ANY, hipMemcpyParam2DAsync, DRIVER_ROWS, t.stream),
        FUNCTION(2, ANY, hipDrvMemcpy2DUnaligned, DRIVER_ROWS),
    });
#if HIP_AT_LEAST(5, 7)
    try_function(FUNCTION(2, ANY, hipMemcpy2DAsync_spt, ROWS, t.stream));
#endif
}

CASE(copies_3d) {
    try_all({
        FUNCTION(3, ANY, hipMemcpy3D, BOX),
        FUNCTION(3, ANY, hipMemcpy3D_spt, BOX),
        FUNCTION(3, ANY, hipMemcpy3DAsync, BOX, t.stream),
        FUNCTION(3, ANY, hipDrvMemcpy3D, DRIVER_BOX),
        FUNCTION(3, ANY, hipDrvMemcpy3DAsync, DRIVER_BOX, t.stream),
    });
#if HIP_AT_LEAST(5, 7)
    try_function(FUNCTION(3, ANY, hipMemcpy3DAsync_spt, BOX, t.stream));
#endif
}

#if HIP_AT_LEAST(7, 2)
namespace {

hipMemcpy3DPeerParms peer_parameters(const Transfer &t) {
    hipMemcpy3DPeerParms p{};
    p.srcPtr = t.pitched_from();
    p.dstPtr = t.pitched_to();
    p.extent = t.extent();
    return p;
}

// The copy under test comes second in each batch, after one within HIP's own memory, so that a
// wrapper has to walk the whole list.
Transfer first_of_batch(const Transfer &t) {
    static unsigned char *const scratch = Trial(true).add(Place::HipDevice);
    Transfer first = t;
    first.to = scratch;
    first.from = scratch + BLOCK_SIZE / 2;
    first.width = 8;
    first.height = first.depth = 1;
    return first;
}

hipError_t copy_batch(const Transfer &t) {
    const Transfer first = first_of_batch(t);
    void *to[] = {first.to, t.to}, *from[] = {first.from, t.from};
    size_t sizes[] = {first.width, t.width}, failed = 0;
    return hipMemcpyBatchAsync(to, from, sizes, 2, nullptr, nullptr, 0, &failed, t.stream);
}

hipMemcpy3DBatchOp batch_operation(const Transfer &t) {
    hipMemcpy3DBatchOp operation{};
    operation.src.type = operation.dst.type = hipMemcpyOperandTypePointer;
    operation.src.op.ptr = {t.from, FROM_PITCH, FROM_LAYOUT.rows, {}};
    operation.dst.op.ptr = {t.to, TO_PITCH, TO_LAYOUT.rows, {}};
    operation.extent = t.extent();
    operation.srcAccessOrder = hipMemcpySrcAccessOrderStream;
    return operation;
}

hipError_t copy_batch_3d(const Transfer &t) {
    hipMemcpy3DBatchOp operations[] = {batch_operation(first_of_batch(t)), batch_operation(t)};
    size_t failed = 0;
    return hipMemcpy3DBatchAsync(2, operations, &failed, 0, t.stream);
}

} // namespace

//@ only: hip>=7.2
CASE(copies_in_batches_and_between_peers) {
#define PEER_BOX address_of(peer_parameters(t))
    first_of_batch({}); // allocates, which no capture would allow
    try_all({
        FUNCTION(3, DEVICE_TO_DEVICE, hipMemcpy3DPeer, PEER_BOX),
        FUNCTION(3, DEVICE_TO_DEVICE, hipMemcpy3DPeerAsync, PEER_BOX, t.stream),
        {"hipMemcpyBatchAsync", 1, ANY, copy_batch, nullptr},
        {"hipMemcpy3DBatchAsync", 3, ANY, copy_batch_3d, nullptr},
    });
}
#endif

CASE(copy_nodes) {
    const Function line = FUNCTION(1, ANY, hipGraphAddMemcpyNode1D, NEW_NODE, LINE, t.kind);
    const Function box = FUNCTION(3, ANY, hipGraphAddMemcpyNode, NEW_NODE, BOX);
    try_all({
        line,
        SETTER(&line, 1, ANY, hipGraphMemcpyNodeSetParams1D, *t.node, LINE, t.kind),
        SETTER(&line, 1, ANY, hipGraphExecMemcpyNodeSetParams1D, t.exec, *t.node, LINE, t.kind),
        box,
        SETTER(&box, 3, ANY, hipGraphMemcpyNodeSetParams, *t.node, BOX),
        SETTER(&box, 3, ANY, hipGraphExecMemcpyNodeSetParams, t.exec, *t.node, BOX),
    });
}

#if HIP_AT_LEAST(6, 4)
//@ only: hip>=6.4
CASE(generic_and_driver_copy_nodes) {
#define COPY_NODE address_of(t.copy_node())
    const Function generic = FUNCTION(3, ANY, hipGraphAddNode, NEW_NODE, COPY_NODE);
    const Function driver =
        FUNCTION(3, ANY, hipDrvGraphAddMemcpyNode, NEW_NODE, DRIVER_BOX, current_context());
    try_all({
        generic,
        SETTER(&generic, 3, ANY, hipGraphNodeSetParams, *t.node, COPY_NODE),
        SETTER(&generic, 3, ANY, hipGraphExecNodeSetParams, t.exec, *t.node, COPY_NODE),
        driver,
        SETTER(&driver, 3, ANY, hipDrvGraphMemcpyNodeSetParams, *t.node, DRIVER_BOX),
        SETTER(&driver, 3, ANY, hipDrvGraphExecMemcpyNodeSetParams, t.exec, *t.node, DRIVER_BOX,
               current_context()),
    });
}
#endif
