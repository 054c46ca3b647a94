#include "cells.h"

#include <stdlib.h>

extern "C" const void *hip_variable_symbol();
#ifdef __clang__
extern "C" void *llvm_omp_target_alloc_host(size_t size, int device);
#endif

#pragma omp begin declare target
char openmp_variable[32768];
#pragma omp end declare target

namespace {

// HIP 6.4 changes its path above `SMALL` bytes.
constexpr size_t SMALL = 16384, LARGE = SMALL + 16, ROOM = 4 * SMALL, PITCH = 256, WIDTH = 192;

End on_gpu(const std::string &name, bool is_hips, int device = 0) {
    const enum origin origin = is_hips ? ORIGIN_HIP_MALLOC : ORIGIN_TARGET_ALLOC;
    return {name, reinterpret_cast<char *>(buffer_allocate(ROOM, origin, device).data), device};
}

End pinned(const std::string &name, bool is_hips) {
    void *data = is_hips ? nullptr : llvm_omp_target_alloc_host(ROOM, 0);
    if (is_hips)
        CHECK_HIP(hipHostMalloc(&data, ROOM, 0));
    return {name, static_cast<char *>(data), -1};
}

End pageable(const std::string &name) {
    return {name, static_cast<char *>(aligned_alloc(4096, ROOM)), -1};
}

End registered() {
    const End end = pageable("registered");
    CHECK_HIP(hipHostRegister(end.data, ROOM, 0));
    return end;
}

End managed() {
    void *data = nullptr;
    CHECK_HIP(hipMallocManaged(&data, ROOM, hipMemAttachGlobal));
    return {"managed", static_cast<char *>(data), -1};
}

// What a program would write, which takes a zero-copy map for the device's memory.
hipMemcpyKind kind_of(const End &to, const End &from) {
    const auto is_device = [](const End &end) { return end.device >= 0 || end.name == "map"; };
    if (is_device(to))
        return is_device(from) ? hipMemcpyDeviceToDevice : hipMemcpyHostToDevice;
    return is_device(from) ? hipMemcpyDeviceToHost : hipMemcpyHostToHost;
}

hipMemcpy3DParms box(const End &to, const End &from) {
    hipMemcpy3DParms copy{};
    copy.dstPtr = {to.data, PITCH, PITCH, 4};
    copy.srcPtr = {from.data, PITCH, PITCH, 4};
    copy.extent = {WIDTH, 3, 2};
    copy.kind = kind_of(to, from);
    return copy;
}

struct Cells : std::vector<Cell> {
    template <class Queue>
    Cell &add(const std::string &call, const End &to, const End &from, Queue queue) {
        const std::string ends = from.name.empty() ? to.name : from.name + " to " + to.name;
        push_back({call + " " + ends, to, from, queue, nullptr, false});
        return back();
    }

    void add_fills(const End &to) {
        const End none{"", nullptr, -1};
        char *const data = to.data;
        Cell &linear = add("fill", to, none, [=](hipStream_t stream, int value) {
            return hipMemsetAsync(data, value, LARGE, stream);
        });
        linear.is_captured = true;
        linear.add_node = [=](hipGraph_t graph, int value) {
            hipMemsetParams fill{};
            fill.dst = data;
            fill.value = value;
            fill.elementSize = fill.height = 1;
            fill.width = LARGE;
            hipGraphNode_t node;
            return hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill);
        };
        add("word-fill", to, none, [=](hipStream_t stream, int value) {
            return hipMemsetD32Async(data, value * 0x01010101, 1, stream);
        });
        add("2d-fill", to, none, [=](hipStream_t stream, int value) {
            return hipMemset2DAsync(data, PITCH, value, WIDTH, 4, stream);
        }).is_captured = true;
        add("3d-fill", to, none, [=](hipStream_t stream, int value) {
            return hipMemset3DAsync({data, PITCH, PITCH, 4}, value, {WIDTH, 3, 2}, stream);
        });
    }

    Cell &add_linear(const std::string &call, const End &to, const End &from, size_t bytes) {
        return add(call, to, from, [=](hipStream_t stream, int) {
            return hipMemcpyAsync(to.data, from.data, bytes, kind_of(to, from), stream);
        });
    }

    // The other shapes and graphs are left out where `is_brief`, to keep the test short.
    void add_copies(const End &to, const End &from, bool is_brief) {
        const hipMemcpyKind kind = kind_of(to, from);
        add_linear("small", to, from, SMALL).is_captured = !is_brief;
        Cell &large = add_linear("large", to, from, LARGE);
        if (!is_brief) {
            large.is_captured = true;
            large.add_node = [=](hipGraph_t graph, int) {
                hipGraphNode_t node;
                return hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to.data, from.data, LARGE,
                                               kind);
            };
        }
        add("2d", to, from, [=](hipStream_t stream, int) {
            return hipMemcpy2DAsync(to.data, PITCH, from.data, PITCH, WIDTH, 4, kind, stream);
        }).is_captured = !is_brief;
        if (is_brief)
            return;
        add("undirected", to, from, [=](hipStream_t stream, int) {
            return hipMemcpyAsync(to.data, from.data, LARGE, hipMemcpyDefault, stream);
        }).is_captured = true;
        add("undirected-2d", to, from, [=](hipStream_t stream, int) {
            return hipMemcpy2DAsync(to.data, PITCH, from.data, PITCH, WIDTH, 4, hipMemcpyDefault,
                                    stream);
        });
        add("packed-2d", to, from, [=](hipStream_t stream, int) {
            return hipMemcpy2DAsync(to.data, PITCH, from.data, PITCH, PITCH, 1, kind, stream);
        });
        add("3d", to, from, [=](hipStream_t stream, int) {
            const hipMemcpy3DParms copy = box(to, from);
            return hipMemcpy3DAsync(&copy, stream);
        }).add_node = [=](hipGraph_t graph, int) {
            const hipMemcpy3DParms copy = box(to, from);
            hipGraphNode_t node;
            return hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy);
        };
#if HIP_AT_LEAST(7, 1)
        add("batch", to, from, [=](hipStream_t stream, int) {
            void *targets[] = {to.data, to.data + 64}, *sources[] = {from.data, from.data + 64};
            size_t sizes[] = {64, LARGE}, failed = 0;
            return hipMemcpyBatchAsync(targets, sources, sizes, 2, nullptr, nullptr, 0, &failed,
                                       stream);
        });
#endif
    }

    void add_both_ways(const End &one, const End &other, bool is_brief = false) {
        add_copies(one, other, is_brief);
        add_copies(other, one, is_brief);
    }

    void add_peer(const End &to, const End &from) {
        add("peer", to, from, [=](hipStream_t stream, int) {
            return hipMemcpyPeerAsync(to.data, to.device, from.data, from.device, LARGE, stream);
        });
    }

    void add_symbol(const std::string &name, const void *symbol, const End &other) {
        const End variable{name, nullptr, 0};
        add("symbol", variable, other, [=](hipStream_t stream, int) {
            return hipMemcpyToSymbolAsync(symbol, other.data, LARGE, 0, kind_of(variable, other),
                                          stream);
        });
        add("symbol", other, variable, [=](hipStream_t stream, int) {
            return hipMemcpyFromSymbolAsync(other.data, symbol, LARGE, 0, kind_of(other, variable),
                                            stream);
        });
    }

    void add_array(const End &other) {
        const End end{"array", nullptr, 0};
        const hipChannelFormatDesc bytes{8, 0, 0, 0, hipChannelFormatKindUnsigned};
        hipArray_t array;
        if (hipMallocArray(&array, &bytes, PITCH, 4, 0) != hipSuccess)
            return;
        add("2d", end, other, [=](hipStream_t stream, int) {
            return hipMemcpy2DToArrayAsync(array, 0, 0, other.data, PITCH, WIDTH, 4,
                                           kind_of(end, other), stream);
        });
        add("2d", other, end, [=](hipStream_t stream, int) {
            return hipMemcpy2DFromArrayAsync(other.data, PITCH, array, 0, 0, WIDTH, 4,
                                             kind_of(other, end), stream);
        });
    }
};

} // namespace

std::vector<Cell> all_cells(bool is_control) {
    Cells cells;
    const End block = on_gpu("block", is_control), hips = on_gpu("hipMalloc", true);
    const End host = pinned("hipHostMalloc", true);
    if (omp_get_num_devices() > 1) {
        const End remote = on_gpu("remote-block", is_control, 1);
        const End remote_hips = on_gpu("remote-hipMalloc", true, 1);
        cells.add_fills(remote);
        for (const auto &[one, other] :
             {std::pair(remote, block), {remote, hips}, {remote, host}, {block, remote_hips}}) {
            cells.add_both_ways(one, other, true);
            if (other.device >= 0)
                cells.add_peer(one, other), cells.add_peer(other, one);
        }
    } else if (getenv("HSA_XNACK")) {
        const auto map = [=] { return is_control ? on_gpu("map", true) : pageable("map"); };
        cells.add_fills(map());
        cells.add_copies(map(), map(), false);
        for (const End &other : {block, hips, host, pageable("pageable")})
            cells.add_both_ways(map(), other);
    } else {
        const End pinned_block = pinned("pinned-block", is_control);
        cells.add_fills(block);
        cells.add_fills(pinned_block);
        cells.add_copies(block, on_gpu("block", is_control), false);
        for (const End &other : {hips, host, pageable("pageable")})
            cells.add_both_ways(block, other);
        for (const End &other : {registered(), managed(), pinned_block})
            cells.add_both_ways(block, other, true);
        for (const End &other : {hips, host, pageable("pageable")})
            cells.add_both_ways(pinned_block, other, true);
        cells.add_peer(block, hips);
        cells.add_peer(block, on_gpu("block", is_control));
        cells.add_array(block);
        cells.add_symbol("hip-variable", hip_variable_symbol(), block);
        const void *variable = is_control ? hip_variable_symbol() : openmp_variable;
        cells.add_symbol("variable", variable, host);
    }
    return cells;
}
