// The symbol calls, on declare target variables, and between HIP's variables and OpenMP memory.
//@ bars: small large
//@ misuse
#include "transfer.h"

// A pointer to const keeps HIP's templates from taking the address of the handle.
#define TO static_cast<const void *>(t.to_handle), t.from, t.width, t.offset, t.kind
#define FROM t.to, static_cast<const void *>(t.from_handle), t.width, t.offset, t.kind

//@ without-shim[large]: fails
CASE(symbol_copies) {
    try_all({
        FUNCTION(1, TO_SYMBOL, hipMemcpyToSymbol, TO),
        FUNCTION(1, TO_SYMBOL, hipMemcpyToSymbol_spt, TO),
        FUNCTION(1, TO_SYMBOL, hipMemcpyToSymbolAsync, TO, t.stream),
        FUNCTION(1, FROM_SYMBOL, hipMemcpyFromSymbol, FROM),
        FUNCTION(1, FROM_SYMBOL, hipMemcpyFromSymbol_spt, FROM),
        FUNCTION(1, FROM_SYMBOL, hipMemcpyFromSymbolAsync, FROM, t.stream),
    });
#if HIP_AT_LEAST(5, 7)
    try_all({
        FUNCTION(1, TO_SYMBOL, hipMemcpyToSymbolAsync_spt, TO, t.stream),
        FUNCTION(1, FROM_SYMBOL, hipMemcpyFromSymbolAsync_spt, FROM, t.stream),
    });
#endif
}

CASE(symbol_nodes) {
    const Function to = FUNCTION(1, TO_SYMBOL, hipGraphAddMemcpyNodeToSymbol, NEW_NODE, TO);
    // HIP 5.2 wants a list of dependencies here, even an empty one.
    const Function from =
        FUNCTION(1, FROM_SYMBOL, hipGraphAddMemcpyNodeFromSymbol, t.node, t.graph, t.node, 0, FROM);
    try_all({
        to,
        SETTER(&to, 1, TO_SYMBOL, hipGraphMemcpyNodeSetParamsToSymbol, *t.node, TO),
        SETTER(&to, 1, TO_SYMBOL, hipGraphExecMemcpyNodeSetParamsToSymbol, t.exec, *t.node, TO),
        from,
        SETTER(&from, 1, FROM_SYMBOL, hipGraphMemcpyNodeSetParamsFromSymbol, *t.node, FROM),
        SETTER(&from, 1, FROM_SYMBOL, hipGraphExecMemcpyNodeSetParamsFromSymbol, t.exec, *t.node,
               FROM),
    });
}

namespace {

template <class Body> void with_fresh_variable(const char *name, const Body &body) {
    take_fresh_variable();
    run_trial(name, [&](Trial &trial) {
        const Block variable = trial.add_block(Place::Variable);
        body(trial, static_cast<const void *>(variable.handle), variable.data);
        CHECK_HIP(hipDeviceSynchronize());
        trial.expect_data();
    });
}

void address_and_size() {
    with_fresh_variable("hipGetSymbolAddress", [](Trial &trial, auto symbol, auto data) {
        void *address = nullptr;
        EXPECT_HIP(trial, hipGetSymbolAddress(&address, symbol));
        EXPECT_EQ(trial, address == data, true);
        EXPECT_HIP(trial, hipMemset(data + 8, 7, 16));
        trial.expect_fill(data + 8, 7, 1, {16});
        EXPECT_EQ(trial, hipMemset(data, 9, BLOCK_SIZE + 1), hipErrorInvalidValue);
        if (HIP_AT_LEAST(5, 7))
            OBSERVE(trial, hipGetSymbolAddress(nullptr, symbol));
    });
    with_fresh_variable("hipGetSymbolSize", [](Trial &trial, auto symbol, auto) {
        size_t size = 0;
        EXPECT_HIP(trial, hipGetSymbolSize(&size, symbol));
        EXPECT_EQ(trial, size, BLOCK_SIZE);
        if (HIP_AT_LEAST(5, 7))
            OBSERVE(trial, hipGetSymbolSize(nullptr, symbol));
    });
}

void bounds_and_directions() {
    with_fresh_variable("the bounds of a symbol", [](Trial &trial, auto symbol, auto data) {
        unsigned char *host = trial.add(Place::Pageable);
        const hipMemcpyKind in = hipMemcpyHostToDevice, out = hipMemcpyDeviceToHost;
        EXPECT_HIP(trial, hipMemcpyToSymbol(symbol, host, 1, BLOCK_SIZE - 1, in));
        trial.expect_copy(data + BLOCK_SIZE - 1, host, {1});
        EXPECT_HIP(trial, hipMemcpyFromSymbol(host, symbol, BLOCK_SIZE, 0, out));
        trial.expect_copy(host, data, {BLOCK_SIZE});
        EXPECT_EQ(trial, hipMemcpyToSymbol(symbol, host, 1, BLOCK_SIZE, in), hipErrorInvalidValue);
        EXPECT_EQ(trial, hipMemcpyFromSymbol(host, symbol, 2, BLOCK_SIZE - 1, out),
                  hipErrorInvalidValue);
        OBSERVE(trial, hipGetLastError());
        OBSERVE(trial, hipMemcpyToSymbol(symbol, host, 0, BLOCK_SIZE, in));
        OBSERVE(trial, hipMemcpyToSymbol(symbol, host, 0, BLOCK_SIZE + 1, in));
    });
    with_fresh_variable("a symbol by default kind", [](Trial &trial, auto symbol, auto data) {
        unsigned char *host = trial.add(Place::Pageable);
        EXPECT_HIP(trial, hipMemcpyToSymbol(symbol, host, 8, 0, hipMemcpyDefault));
        trial.expect_copy(data, host, {8});
        EXPECT_HIP(trial, hipMemcpyFromSymbol(host, symbol, 8, 64, hipMemcpyDefault));
        trial.expect_copy(host, data + 64, {8});
    });
    take_fresh_variable();
    run_trial("a symbol copy in the wrong direction", [](Trial &trial) {
        const void *symbol = trial.add_block(Place::Variable).handle;
        unsigned char *host = trial.add(Place::Pageable);
        OBSERVE(trial, hipMemcpyToSymbol(symbol, host, 8, 0, hipMemcpyHostToHost));
        OBSERVE(trial, hipMemcpyToSymbol(symbol, host, 8, 8, hipMemcpyDeviceToHost));
        OBSERVE(trial, hipMemcpyFromSymbol(host, symbol, 8, 16, hipMemcpyHostToHost));
        OBSERVE(trial, hipMemcpyFromSymbol(host + 8, symbol, 8, 24, hipMemcpyHostToDevice));
        trial.observe_data();
    });
}

void what_is_no_symbol() {
    static unsigned char host_only[16];
    with_fresh_variable("what is no symbol", [](Trial &trial, auto symbol, auto data) {
        const void *inside = static_cast<const char *>(symbol) + 8;
        size_t size = 0;
        for (const void *other : {inside, (const void *)data, (const void *)host_only}) {
            EXPECT_EQ(trial, hipGetSymbolSize(&size, other), hipErrorInvalidSymbol);
            EXPECT_EQ(trial, hipMemcpyToSymbol(other, host_only, 4, 0, hipMemcpyHostToDevice),
                      hipErrorInvalidSymbol);
        }
    });
}

// Adds a node that copies to `first`, tries to point it at `second`, and launches it.
hipError_t launch_redirected(const void *first, const void *second, const void *from) {
    const hipMemcpyKind kind = hipMemcpyDeviceToDevice;
    hipGraph_t graph;
    hipGraphNode_t node;
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphCreate(&graph, 0));
    CHECK_HIP(hipGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, first, from, 40, 0, kind));
    const hipError_t status = hipGraphMemcpyNodeSetParamsToSymbol(node, second, from, 40, 8, kind);
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    CHECK_HIP(hipGraphLaunch(exec, side_stream()));
    return status;
}

void nodes_that_change_runtime() {
    with_fresh_variable("a node goes to HIP's variable", [](Trial &trial, auto symbol, auto) {
        const Block constant = trial.add_block(Place::HipConstant);
        unsigned char *from = trial.add(Place::HipDevice);
        EXPECT_HIP(trial, launch_redirected(symbol, constant.handle, from));
        trial.expect_copy(constant.data + 8, from, {40});
    });
    // A limit: HIP's own symbol node can hold only a variable that HIP has registered.
    with_fresh_variable("a node stays with HIP's variable", [](Trial &trial, auto symbol, auto) {
        const Block constant = trial.add_block(Place::HipConstant);
        unsigned char *from = trial.add(Place::HipDevice);
        const void *unknown = trial.is_control ? from : symbol;
        const hipError_t status = launch_redirected(constant.handle, unknown, from);
        EXPECT_EQ(trial, status != hipSuccess, true);
        trial.expect_copy(constant.data, from, {40});
    });
}

} // namespace

CASE(symbol_queries_and_rules) {
    address_and_size();
    bounds_and_directions();
    what_is_no_symbol();
    nodes_that_change_runtime();
}

#pragma omp begin declare target
int coefficients[4] = {1, 2, 3, 4};
#pragma omp end declare target

// Kernels of both runtimes, and not only copies, must see what the symbol calls wrote.
CASE(symbols_in_kernels) {
    const void *symbol = coefficients;
    const int update[] = {30, 40};
    CHECK_HIP(
        hipMemcpyToSymbol(symbol, update, sizeof update, sizeof update, hipMemcpyHostToDevice));
    int sum = 0, first = 0;
    ON_DEVICE(map(from : sum), sum = coefficients[0] + coefficients[2] + coefficients[3];
              coefficients[0] = -5);
    CHECK_EQ(sum, 71);
    CHECK_HIP(hipMemcpyFromSymbol(&first, symbol, sizeof first, 0, hipMemcpyDeviceToHost));
    CHECK_EQ(first, -5);
    CHECK(coefficients[0] == 1 && coefficients[2] == 3);

    const void *constant = symbol_of(HipVariable::Constant);
    const Buffer source(pattern(BLOCK_SIZE)), by_hip(BLOCK_SIZE), by_region(BLOCK_SIZE);
    CHECK_HIP(hipMemcpyToSymbol(constant, source.data, BLOCK_SIZE, 0, hipMemcpyDeviceToDevice));
    region_copy(by_region.data, hip_constant().data, BLOCK_SIZE, 0);
    CHECK_SAME(by_region.read(), pattern(BLOCK_SIZE));
    read_constant_in_kernel(by_hip.data);
    CHECK_SAME(by_hip.read(), pattern(BLOCK_SIZE));
}
