// A stream writes a value to memory, or waits for one there.
//@ bars: small large
#include "trial.h"

namespace {

constexpr size_t AT = 64;
constexpr uint32_t WORD = 0x1234abcd;
constexpr uint64_t TWO_WORDS = uint64_t(WORD) << 32 | WORD;

// `wait(address)` makes the stream wait for the value, which OpenMP writes only afterwards.
template <class Wait> void try_waiting(const char *name, const Wait &wait) {
    try_on_block(name, Place::Device, [&](Trial &trial, unsigned char *block) {
        if (EXPECT_HIP(trial, wait(block + AT)))
            EXPECT_EQ(trial, hipStreamQuery(side_stream()), hipErrorNotReady);
        copy_to_device(block + AT, &TWO_WORDS, sizeof TWO_WORDS, 0);
        trial.expect_fill(block + AT, WORD, sizeof WORD, {sizeof TWO_WORDS});
    });
}

} // namespace

CASE(stream_values) {
    const hipStream_t stream = side_stream();
    try_on_block("hipStreamWriteValue32", Place::Device, [&](Trial &trial, auto block) {
        EXPECT_HIP(trial, hipStreamWriteValue32(stream, block + AT, WORD, 0));
        trial.expect_fill(block + AT, WORD, sizeof WORD, {sizeof WORD});
    });
    try_on_block("hipStreamWriteValue64", Place::Device, [&](Trial &trial, auto block) {
        EXPECT_HIP(trial, hipStreamWriteValue64(stream, block + AT, TWO_WORDS, 0));
        trial.expect_fill(block + AT, WORD, sizeof WORD, {sizeof TWO_WORDS});
    });
    try_waiting("hipStreamWaitValue32", [&](void *address) {
        return hipStreamWaitValue32(stream, address, WORD, hipStreamWaitValueEq, UINT32_MAX);
    });
    try_waiting("hipStreamWaitValue64", [&](void *address) {
        return hipStreamWaitValue64(stream, address, TWO_WORDS, hipStreamWaitValueEq, UINT64_MAX);
    });
}

#if HIP_AT_LEAST(6, 4)
namespace {

// Writes a word into one block, and waits for a word that the other already holds.
struct Batch {
    explicit Batch(Trial &trial, Place place) {
        unsigned char *written = trial.add(place);
        const Block awaited = trial.add_block(place);
        operations[0].writeValue.operation = hipStreamMemOpWriteValue32;
        operations[0].writeValue.address = written + AT;
        operations[0].writeValue.value = WORD;
        operations[1].waitValue.operation = hipStreamMemOpWaitValue32;
        operations[1].waitValue.address = awaited.data + AT;
        operations[1].waitValue.flags = hipStreamWaitValueEq;
        __builtin_memcpy(&operations[1].waitValue.value, &awaited.model[AT], sizeof WORD);
        trial.expect_fill(written + AT, WORD, sizeof WORD, {sizeof WORD});
    }

    hipStreamBatchMemOpParams operations[2] = {};
    hipBatchMemOpNodeParams node{current_context(), 2, operations, 0};
};

enum class Route { Stream, NewNode, ChangedNode, ChangedExecutable };

void run_in_graph(Trial &trial, Batch &batch, Route route) {
    Trial others(true);
    Batch first(others, Place::HipDevice);
    hipGraph_t graph;
    hipGraphNode_t node;
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphCreate(&graph, 0));
    const auto *added = route == Route::NewNode ? &batch.node : &first.node;
    EXPECT_HIP(trial, hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, added));
    if (route == Route::ChangedNode)
        EXPECT_HIP(trial, hipGraphBatchMemOpNodeSetParams(node, &batch.node));
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    if (route == Route::ChangedExecutable)
        EXPECT_HIP(trial, hipGraphExecBatchMemOpNodeSetParams(exec, node, &batch.node));
    EXPECT_HIP(trial, hipGraphLaunch(exec, side_stream()));
    CHECK_HIP(hipDeviceSynchronize());
}

void try_batch(const char *name, Route route) {
    run_trial(name, [&](Trial &trial) {
        Batch batch(trial, Place::Device);
        if (route == Route::Stream)
            EXPECT_HIP(trial, hipStreamBatchMemOp(side_stream(), 2, batch.operations, 0));
        else
            run_in_graph(trial, batch, route);
        CHECK_HIP(hipDeviceSynchronize());
        trial.expect_adopted();
        trial.expect_data();
    });
}

} // namespace

//@ only: hip>=6.4
CASE(batches_of_stream_values) {
    try_batch("hipStreamBatchMemOp", Route::Stream);
    try_batch("hipGraphAddBatchMemOpNode", Route::NewNode);
    try_batch("hipGraphBatchMemOpNodeSetParams", Route::ChangedNode);
    try_batch("hipGraphExecBatchMemOpNodeSetParams", Route::ChangedExecutable);
}
#endif
