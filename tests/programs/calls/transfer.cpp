#include "transfer.h"

#include <cstdio>
#include <cstring>

namespace {

struct Pair {
    Place to, from;
};

std::vector<Pair> reversed(std::vector<Pair> pairs) {
    for (Pair &pair : pairs)
        pair = {pair.from, pair.to};
    return pairs;
}

std::vector<Pair> pairs_of(Sides sides) {
    using P = Place;
    switch (sides) {
    case FILL_8:
    case FILL_16:
    case FILL_32:
        return {{P::Device, P::Nowhere}, {P::Host, P::Nowhere}};
    case ANY:
        return {{P::Device, P::Device},   {P::Device, P::Pageable}, {P::Pageable, P::Device},
                {P::Device, P::Host},     {P::Host, P::Device},     {P::Device, P::HipDevice},
                {P::HipDevice, P::Device}};
    case HOST_TO_DEVICE:
        return {{P::Device, P::Host}, {P::Device, P::HipHost}, {P::Device, P::Pageable}};
    case DEVICE_TO_DEVICE:
        return {{P::Device, P::Device}, {P::Device, P::HipDevice}, {P::HipDevice, P::Device}};
    case HOST_TO_HOST:
        return {{P::Pageable, P::Pageable}, {P::Pageable, P::Host}, {P::Host, P::Pageable}};
    case TO_SYMBOL:
        return {{P::Variable, P::Device},
                {P::Variable, P::Pageable},
                {P::Variable, P::Host},
                {P::HipConstant, P::Device}};
    case TO_ARRAY:
        return {{P::HipArray, P::Device}, {P::HipArray, P::Host}};
    case HOST_TO_ARRAY:
        return {{P::HipArray, P::Host}};
    case DEVICE_TO_ARRAY:
        return {{P::HipArray, P::Device}};
    case DEVICE_TO_HOST:
        return reversed(pairs_of(HOST_TO_DEVICE));
    case FROM_SYMBOL:
        return reversed(pairs_of(TO_SYMBOL));
    case FROM_ARRAY:
        return reversed(pairs_of(TO_ARRAY));
    case ARRAY_TO_HOST:
        return reversed(pairs_of(HOST_TO_ARRAY));
    case ARRAY_TO_DEVICE:
        return reversed(pairs_of(DEVICE_TO_ARRAY));
    }
    FAIL("unknown sides");
}

enum class Way { Interior, AtBase, Captured, Empty, OverrunTo, OverrunFrom, NullTo, NullFrom };
const char *const WAY_NAMES[] = {"interior",   "at-base",      "captured", "empty",
                                 "overrun-to", "overrun-from", "null-to",  "null-from"};

constexpr size_t INTERIOR = 384, OVERRUN = 8;

bool is_symbol(Place place) { return place == Place::Variable || place == Place::HipConstant; }

hipMemcpyKind kind_of(Pair pair) {
    if (is_on_host(pair.to))
        return is_on_host(pair.from) ? hipMemcpyHostToHost : hipMemcpyDeviceToHost;
    return is_on_host(pair.from) ? hipMemcpyHostToDevice : hipMemcpyDeviceToDevice;
}

Shape shape_of(int dimensions) {
    return {24, size_t(dimensions > 1 ? 5 : 1), size_t(dimensions > 2 ? 3 : 1)};
}

// The offset at which a transfer of this shape ends just past its block.
size_t overrunning_offset(Shape shape, Layout layout) {
    const size_t last_row = ((shape.depth - 1) * layout.rows + shape.height - 1) * layout.pitch;
    return BLOCK_SIZE + OVERRUN - last_row - shape.width;
}

// One run of one function, on one side of a trial.
class Attempt {
  public:
    Attempt(Trial &trial, const Function &function, Pair pair, Way way)
        : trial(trial), function(function), pair(pair), way(way),
          shape(shape_of(function.dimensions)) {}

    void run() {
        prepare();
        const hipError_t status = way == Way::Captured ? capture() : invoke();
        if (way > Way::Captured)
            return finish_odd_call(status);
        if (!trial.expect("the call", status, hipSuccess))
            return;
        if (t.graph)
            return replay();
        // Only HIP's own memory may still be in use when a call without Async returns.
        if (trial.is_control || strstr(function.name, "Async"))
            CHECK_HIP(hipDeviceSynchronize());
        expect_done();
        trial.expect_adopted();
    }

  private:
    size_t offset_in(Place place, Way overrun, Layout layout) const {
        if (way == Way::AtBase || place == Place::HipArray || place == Place::Nowhere)
            return 0;
        return way == overrun ? overrunning_offset(shape, layout) : INTERIOR;
    }

    void prepare() {
        // hipMemcpyToArray and hipMemcpyFromArray can copy only a whole array.
        const bool rows = function.dimensions > 1;
        const Block to = trial.add_block(pair.to, rows ? TO_LAYOUT : Layout{shape.width, 1});
        const Block from = trial.add_block(pair.from, rows ? FROM_LAYOUT : Layout{shape.width, 1});
        const size_t to_offset = offset_in(pair.to, Way::OverrunTo, TO_LAYOUT);
        const size_t from_offset = offset_in(pair.from, Way::OverrunFrom, FROM_LAYOUT);
        t.to = way == Way::NullTo ? nullptr : to.data + to_offset;
        t.from = way == Way::NullFrom ? nullptr : from.data + from_offset;
        t.to_handle = to.handle;
        t.from_handle = from.handle;
        t.offset = is_symbol(pair.to) ? to_offset : from_offset;
        t.kind = kind_of(pair);
        t.width = way == Way::Empty ? 0 : shape.width;
        t.height = shape.height;
        t.depth = shape.depth;
        t.element_size = function.sides <= FILL_32 ? function.sides : 1;
        t.value = 0x1234abcd >> (32 - 8 * t.element_size);
        t.stream = side_stream();
        t.node = &node;
    }

    // Memory of the same class as a place, for a node whose pointers a setter then replaces.
    Block stand_in(Place place, Trial &others) const {
        if (place == Place::Variable)
            return spare_variable(trial.is_control);
        if (place == Place::Device || place == Place::Host)
            place = place == Place::Host ? Place::HipHost : Place::HipDevice;
        return place == Place::HipConstant ? spare_variable(true) : others.add_block(place);
    }

    void add_node_to_change() {
        Trial others(true);
        const Block to = stand_in(pair.to, others), from = stand_in(pair.from, others);
        Transfer first = t;
        first.to = to.data;
        first.from = from.data;
        first.to_handle = to.handle;
        first.from_handle = from.handle;
        first.offset = 0;
        first.width = shape.width;
        trial.expect("adding the node", function.makes_node->invoke(first), hipSuccess);
    }

    hipError_t invoke() {
        if (strstr(function.name, "Graph"))
            CHECK_HIP(hipGraphCreate(&t.graph, 0));
        if (function.makes_node)
            add_node_to_change();
        if (strstr(function.name, "GraphExec"))
            instantiate();
        return function.invoke(t);
    }

    hipError_t capture() {
        CHECK_HIP(hipStreamBeginCapture(t.stream, hipStreamCaptureModeGlobal));
        const hipError_t status = function.invoke(t);
        size_t nodes = 0;
        if (EXPECT_HIP(trial, hipStreamEndCapture(t.stream, &t.graph)))
            CHECK_HIP(hipGraphGetNodes(t.graph, nullptr, &nodes));
        // HIP runs at once the calls that it cannot capture.
        OBSERVE(trial, nodes);
        if (nodes == 0)
            t.graph = nullptr;
        return status;
    }

    bool instantiate() {
        return t.exec ||
               EXPECT_HIP(trial, hipGraphInstantiate(&t.exec, t.graph, nullptr, nullptr, 0));
    }

    void replay() {
        trial.expect_adopted();
        if (!instantiate())
            return;
        for (int launch = 0; launch < 2; launch++) {
            if (launch > 0)
                trial.refill();
            EXPECT_HIP(trial, hipGraphLaunch(t.exec, t.stream));
            CHECK_HIP(hipDeviceSynchronize());
            expect_done();
        }
        CHECK_HIP(hipGraphExecDestroy(t.exec));
    }

    void expect_done() {
        if (pair.from == Place::Nowhere)
            trial.expect_fill(t.to, t.value, t.element_size, shape);
        else
            trial.expect_copy(t.to, t.from, shape);
        trial.expect_data();
    }

    // Each HIP has its own idea of which odd calls to refuse. One that it refuses writes nothing.
    void finish_odd_call(hipError_t status) {
        const bool overruns = way == Way::OverrunTo || way == Way::OverrunFrom;
        const bool has_array = pair.to == Place::HipArray || pair.from == Place::HipArray;
        if (overruns && function.dimensions == 1 && !has_array)
            trial.expect("the call", status, hipErrorInvalidValue);
        else
            trial.observe("the call", status);
        CHECK_HIP(hipDeviceSynchronize());
        if (status != hipSuccess || way == Way::Empty)
            trial.expect_data();
        else
            trial.observe_data();
    }

    Trial &trial;
    const Function &function;
    const Pair pair;
    const Way way;
    const Shape shape;
    Transfer t{};
    hipGraphNode_t node = nullptr;
};

void attempt(const Function &function, Pair pair, Way way) {
    char name[160];
    snprintf(name, sizeof name, "%s %dD/%d %s %s<-%s", function.name, function.dimensions,
             function.sides <= FILL_32 ? 8 * function.sides : 8, WAY_NAMES[int(way)],
             place_name(pair.to), place_name(pair.from));
    run_trial(name, [&](Trial &trial) { Attempt(trial, function, pair, way).run(); });
}

void attempt_odd_side(const Function &function, Pair pair, Place place, Way overrun, Way null) {
    if (place == Place::Nowhere || place == Place::HipArray)
        return;
    if (place != Place::Pageable)
        attempt(function, pair, overrun);
    if (!is_symbol(place))
        attempt(function, pair, null);
}

template <class Parameters> Parameters fill_of(const Transfer &t) {
    Parameters p{};
    p.dst = t.to;
    p.pitch = TO_PITCH;
    p.value = t.value;
    p.elementSize = t.element_size;
    p.width = t.elements();
    p.height = t.height;
    return p;
}

// hip_Memcpy2D and HIP_MEMCPY3D name these members alike.
template <class Parameters> Parameters driver_parameters(const Transfer &t) {
    Parameters p{};
    if (t.kind == hipMemcpyHostToDevice) {
        p.srcMemoryType = hipMemoryTypeHost;
        p.srcHost = t.from;
    } else {
        p.srcMemoryType = hipMemoryTypeDevice;
        p.srcDevice = t.from;
    }
    if (t.kind == hipMemcpyDeviceToHost) {
        p.dstMemoryType = hipMemoryTypeHost;
        p.dstHost = t.to;
    } else {
        p.dstMemoryType = hipMemoryTypeDevice;
        p.dstDevice = t.to;
    }
    p.srcPitch = FROM_PITCH;
    p.dstPitch = TO_PITCH;
    p.WidthInBytes = t.width;
    p.Height = t.height;
    return p;
}

} // namespace

void try_function(const Function &function) {
    const std::vector<Pair> pairs = pairs_of(function.sides);
    if (function.sides == TO_SYMBOL || function.sides == FROM_SYMBOL)
        take_fresh_variable();
    for (Pair pair : pairs)
        for (Way way : {Way::Interior, Way::AtBase})
            attempt(function, pair, way);
    const Pair first = pairs[0];
    for (Pair pair : pairs)
        if (strstr(function.name, "Async"))
            attempt(function, pair, Way::Captured);
    attempt(function, first, Way::Empty);
    attempt_odd_side(function, first, first.to, Way::OverrunTo, Way::NullTo);
    attempt_odd_side(function, first, first.from, Way::OverrunFrom, Way::NullFrom);
}

void try_all(std::initializer_list<Function> functions) {
    for (const Function &function : functions)
        try_function(function);
}

hipPitchedPtr Transfer::pitched_to() const { return {to, TO_PITCH, TO_PITCH, TO_LAYOUT.rows}; }

hipPitchedPtr Transfer::pitched_from() const {
    return {from, FROM_PITCH, FROM_PITCH, FROM_LAYOUT.rows};
}

hipMemsetParams Transfer::fill_parameters() const { return fill_of<hipMemsetParams>(*this); }

hipMemcpy3DParms Transfer::parameters() const {
    hipMemcpy3DParms p{};
    p.srcPtr = pitched_from();
    p.dstPtr = pitched_to();
    p.extent = extent();
    p.kind = kind;
    return p;
}

hip_Memcpy2D Transfer::driver_2d() const { return driver_parameters<hip_Memcpy2D>(*this); }

HIP_MEMCPY3D Transfer::driver_3d() const {
    auto p = driver_parameters<HIP_MEMCPY3D>(*this);
    p.srcHeight = FROM_LAYOUT.rows;
    p.dstHeight = TO_LAYOUT.rows;
    p.Depth = depth;
    return p;
}

#if HIP_AT_LEAST(6, 4)
DriverFill Transfer::driver_fill() const { return fill_of<DriverFill>(*this); }

hipGraphNodeParams Transfer::fill_node() const {
    hipGraphNodeParams p{};
    p.type = hipGraphNodeTypeMemset;
    p.memset = fill_parameters();
    return p;
}

hipGraphNodeParams Transfer::copy_node() const {
    hipGraphNodeParams p{};
    p.type = hipGraphNodeTypeMemcpy;
    p.memcpy.copyParams = parameters();
    return p;
}
#endif
