// Fills and copies as tables: one line says how to call a function, and `try_all` does the rest.
#pragma once

#include "trial.h"

#if HIP_AT_LEAST(7, 0)
using DriverFill = hipMemsetParams;
#elif HIP_AT_LEAST(6, 4)
using DriverFill = HIP_MEMSET_NODE_PARAMS;
#endif

// Everything that any fill or copy function asks for.
struct Transfer {
    unsigned char *to, *from;
    void *to_handle, *from_handle; // a symbol or an array, on a side that has one
    size_t offset;                 // into a symbol
    hipMemcpyKind kind;
    size_t width, height, depth; // the width is in bytes
    unsigned value, element_size;
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphNode_t *node;
    hipGraphExec_t exec;

    size_t elements() const { return width / element_size; }
    hipExtent extent() const { return {width, height, depth}; }
    hipPitchedPtr pitched_to() const;
    hipPitchedPtr pitched_from() const;
    hipArray_t to_array() const { return hipArray_t(to_handle); }
    hipArray_t from_array() const { return hipArray_t(from_handle); }
    hipMemsetParams fill_parameters() const;
    hipMemcpy3DParms parameters() const;
    hip_Memcpy2D driver_2d() const;
    HIP_MEMCPY3D driver_3d() const;
#if HIP_AT_LEAST(6, 4)
    DriverFill driver_fill() const;
    hipGraphNodeParams fill_node() const;
    hipGraphNodeParams copy_node() const;
#endif
};

constexpr size_t TO_PITCH = TO_LAYOUT.pitch, FROM_PITCH = FROM_LAYOUT.pitch;

// The pairs of places between which a function moves data. Fills name their element's size.
enum Sides {
    FILL_8 = 1,
    FILL_16 = 2,
    FILL_32 = 4,
    ANY,
    HOST_TO_DEVICE,
    DEVICE_TO_HOST,
    DEVICE_TO_DEVICE,
    HOST_TO_HOST,
    TO_SYMBOL,
    FROM_SYMBOL,
    TO_ARRAY,
    FROM_ARRAY,
    HOST_TO_ARRAY,
    ARRAY_TO_HOST,
    DEVICE_TO_ARRAY,
    ARRAY_TO_DEVICE,
};

using Invoke = hipError_t (*)(const Transfer &);

struct Function {
    const char *name;
    int dimensions;
    Sides sides;
    Invoke invoke;
    const Function *makes_node; // for a setter: the function that adds the node to be changed
};

// The arguments are expressions in the Transfer `t`.
#define SETTER(makes_node, dimensions, sides, function, ...)                                       \
    Function {                                                                                     \
        #function, dimensions, sides, [](const Transfer &t) { return function(__VA_ARGS__); },     \
            makes_node                                                                             \
    }
#define FUNCTION(...) SETTER(nullptr, __VA_ARGS__)

// Runs of arguments that many functions share.
#define NEW_NODE t.node, t.graph, nullptr, 0
#define LINE t.to, t.from, t.width
#define ROWS t.to, TO_PITCH, t.from, FROM_PITCH, t.width, t.height, t.kind
#define BOX address_of(t.parameters())

// Makes each function the first HIP call on fresh blocks, between every pair of places: as it is,
// under stream capture if it is asynchronous, and with a zero size, an overrun and null pointers.
void try_function(const Function &function);
void try_all(std::initializer_list<Function> functions);

// HIP 5.2's header gives these C++ linkage, although its library exports C names.
#if !HIP_AT_LEAST(5, 3)
#define WITH_C_NAME(function) decltype(function) function __asm__(#function)
WITH_C_NAME(hipMemset_spt);
WITH_C_NAME(hipMemset2D_spt);
WITH_C_NAME(hipMemset3D_spt);
WITH_C_NAME(hipMemcpy_spt);
WITH_C_NAME(hipMemcpyAsync_spt);
WITH_C_NAME(hipMemcpy2D_spt);
WITH_C_NAME(hipMemcpy3D_spt);
WITH_C_NAME(hipMemcpyToSymbol_spt);
WITH_C_NAME(hipMemcpyFromSymbol_spt);
WITH_C_NAME(hipMemcpy2DToArray_spt);
WITH_C_NAME(hipMemcpy2DFromArray_spt);
#endif
