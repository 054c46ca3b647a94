// Every fill, and the graph nodes that fill.
//@ bars: small large
//@ misuse
#include "transfer.h"

//@ without-shim[large]: fails
CASE(fills_1d) {
    try_all({
        FUNCTION(1, FILL_8, hipMemset, t.to, t.value, t.width),
        FUNCTION(1, FILL_8, hipMemset_spt, t.to, t.value, t.width),
        FUNCTION(1, FILL_8, hipMemsetAsync, t.to, t.value, t.width, t.stream),
        FUNCTION(1, FILL_8, hipMemsetD8, t.to, t.value, t.elements()),
        FUNCTION(1, FILL_8, hipMemsetD8Async, t.to, t.value, t.elements(), t.stream),
        FUNCTION(1, FILL_16, hipMemsetD16, t.to, t.value, t.elements()),
        FUNCTION(1, FILL_16, hipMemsetD16Async, t.to, t.value, t.elements(), t.stream),
        FUNCTION(1, FILL_32, hipMemsetD32, t.to, t.value, t.elements()),
        FUNCTION(1, FILL_32, hipMemsetD32Async, t.to, t.value, t.elements(), t.stream),
    });
#if HIP_AT_LEAST(5, 7)
    try_function(FUNCTION(1, FILL_8, hipMemsetAsync_spt, t.to, t.value, t.width, t.stream));
#endif
}

CASE(fills_2d_and_3d) {
#define FILL_ROWS t.to, TO_PITCH, t.value, t.elements(), t.height
#define FILL_BOX t.pitched_to(), t.value, t.extent()
    try_all({
        FUNCTION(2, FILL_8, hipMemset2D, FILL_ROWS),
        FUNCTION(2, FILL_8, hipMemset2D_spt, FILL_ROWS),
        FUNCTION(2, FILL_8, hipMemset2DAsync, FILL_ROWS, t.stream),
        FUNCTION(3, FILL_8, hipMemset3D, FILL_BOX),
        FUNCTION(3, FILL_8, hipMemset3D_spt, FILL_BOX),
        FUNCTION(3, FILL_8, hipMemset3DAsync, FILL_BOX, t.stream),
    });
#if HIP_AT_LEAST(5, 7)
    try_all({
        FUNCTION(2, FILL_8, hipMemset2DAsync_spt, FILL_ROWS, t.stream),
        FUNCTION(3, FILL_8, hipMemset3DAsync_spt, FILL_BOX, t.stream),
    });
#endif
#if HIP_AT_LEAST(7, 2)
    try_all({
        FUNCTION(2, FILL_8, hipMemsetD2D8, FILL_ROWS),
        FUNCTION(2, FILL_8, hipMemsetD2D8Async, FILL_ROWS, t.stream),
        FUNCTION(2, FILL_16, hipMemsetD2D16, FILL_ROWS),
        FUNCTION(2, FILL_16, hipMemsetD2D16Async, FILL_ROWS, t.stream),
        FUNCTION(2, FILL_32, hipMemsetD2D32, FILL_ROWS),
        FUNCTION(2, FILL_32, hipMemsetD2D32Async, FILL_ROWS, t.stream),
    });
#endif
}

CASE(fill_nodes) {
#define FILL address_of(t.fill_parameters())
    const Function add = FUNCTION(1, FILL_32, hipGraphAddMemsetNode, NEW_NODE, FILL);
    try_all({
        add,
        FUNCTION(2, FILL_8, hipGraphAddMemsetNode, NEW_NODE, FILL),
        SETTER(&add, 1, FILL_32, hipGraphMemsetNodeSetParams, *t.node, FILL),
        SETTER(&add, 1, FILL_32, hipGraphExecMemsetNodeSetParams, t.exec, *t.node, FILL),
    });
#if HIP_AT_LEAST(6, 4)
#define FILL_NODE address_of(t.fill_node())
    try_all({
        FUNCTION(1, FILL_32, hipGraphAddNode, NEW_NODE, FILL_NODE),
        SETTER(&add, 1, FILL_32, hipGraphNodeSetParams, *t.node, FILL_NODE),
        SETTER(&add, 1, FILL_32, hipGraphExecNodeSetParams, t.exec, *t.node, FILL_NODE),
    });
#define DRIVER_FILL address_of(t.driver_fill()), current_context()
    try_all({
        FUNCTION(1, FILL_32, hipDrvGraphAddMemsetNode, NEW_NODE, DRIVER_FILL),
        SETTER(&add, 1, FILL_32, hipDrvGraphExecMemsetNodeSetParams, t.exec, *t.node, DRIVER_FILL),
    });
#endif
}
