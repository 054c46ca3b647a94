// The rules of fills and copies, with the answers that every HIP gives spelled out.
//@ bars: small large
#include "trial.h"

#include <cstring>
#include <dlfcn.h>

namespace {

constexpr hipError_t INVALID = hipErrorInvalidValue;
constexpr hipMemcpyKind IN = hipMemcpyHostToDevice, OUT = hipMemcpyDeviceToHost;
constexpr size_t PITCH = TO_LAYOUT.pitch;

// `rule(trial, device, host)` gets a fresh block and pageable memory.
template <class Rule> void try_rule(const char *name, const Rule &rule) {
    run_trial(name, [&](Trial &trial) {
        unsigned char *device = trial.add(Place::Device);
        rule(trial, device, trial.add(Place::Pageable));
        CHECK_HIP(hipDeviceSynchronize());
        trial.expect_data();
    });
}

void zero_sizes_succeed(Trial &trial, unsigned char *device, unsigned char *host) {
    EXPECT_HIP(trial, hipMemset(device, 1, 0));
    EXPECT_HIP(trial, hipMemset(device + BLOCK_SIZE, 1, 0));
    EXPECT_HIP(trial, hipMemset(nullptr, 1, 0));
    EXPECT_HIP(trial, hipMemcpy(device, host, 0, IN));
    EXPECT_HIP(trial, hipMemcpy(device, nullptr, 0, IN));
    EXPECT_HIP(trial, hipMemcpyAsync(host, device, 0, OUT, side_stream()));
    for (Shape empty : {Shape{0, 2, 2}, Shape{8, 0, 2}, Shape{8, 2, 0}}) {
        const hipExtent extent{empty.width, empty.height, empty.depth};
        hipMemcpy3DParms copy{};
        copy.dstPtr = {device, PITCH, PITCH, 8};
        copy.srcPtr = {host, PITCH, PITCH, 8};
        copy.extent = extent;
        copy.kind = IN;
        EXPECT_HIP(trial, hipMemset3D(copy.dstPtr, 1, extent));
        EXPECT_HIP(trial, hipMemcpy3D(&copy));
        if (empty.depth == 0)
            continue;
        EXPECT_HIP(trial, hipMemset2D(device, PITCH, 1, empty.width, empty.height));
        EXPECT_HIP(trial, hipMemcpy2D(device, PITCH, host, PITCH, empty.width, empty.height, IN));
    }
}

void null_pointers_fail(Trial &trial, unsigned char *device, unsigned char *) {
    EXPECT_EQ(trial, hipMemcpy(device, nullptr, 8, IN), INVALID);
    EXPECT_EQ(trial, hipGetLastError(), INVALID);
    EXPECT_EQ(trial, hipMemcpy(nullptr, device, 8, OUT), INVALID);
    EXPECT_EQ(trial, hipMemset(nullptr, 1, 8), INVALID);
    // The wrappers look inside these structures, so they too must notice that there is none.
    EXPECT_EQ(trial, hipMemcpy3D(nullptr), INVALID);
    EXPECT_EQ(trial, hipMemcpy3DAsync(nullptr, side_stream()), INVALID);
    EXPECT_EQ(trial, hipDrvMemcpy3D(nullptr), INVALID);
    hipGraph_t graph;
    hipGraphNode_t node;
    hipTextureObject_t texture;
    CHECK_HIP(hipGraphCreate(&graph, 0));
    EXPECT_EQ(trial, hipGraphAddMemsetNode(&node, graph, nullptr, 0, nullptr), INVALID);
    EXPECT_EQ(trial, hipGraphAddMemcpyNode(&node, graph, nullptr, 0, nullptr), INVALID);
    OBSERVE(trial, hipCreateTextureObject(&texture, nullptr, nullptr, nullptr));
#if HIP_AT_LEAST(6, 4)
    EXPECT_EQ(trial, hipGraphAddNode(&node, graph, nullptr, 0, nullptr), INVALID);
    EXPECT_EQ(trial, hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, nullptr), INVALID);
    EXPECT_EQ(trial, hipStreamBatchMemOp(side_stream(), 2, nullptr, 0), INVALID);
#endif
#if HIP_AT_LEAST(7, 2)
    size_t size = 8, failed = 0;
    OBSERVE(trial, hipMemcpyBatchAsync(nullptr, nullptr, &size, 1, nullptr, nullptr, 0, &failed,
                                       side_stream()));
    OBSERVE(trial, hipMemcpy3DBatchAsync(1, nullptr, &failed, 0, side_stream()));
#endif
}

void fills_write_bytes(Trial &trial, unsigned char *device, unsigned char *) {
    size_t at = 1;
    for (size_t size : {7, 9, 33, 1001}) {
        EXPECT_HIP(trial, hipMemset(device + at, 0x12345600 + int(size % 256), size));
        trial.expect_fill(device + at, size % 256, 1, {size});
        at += size + 2;
    }
    EXPECT_HIP(trial, hipMemset(device + BLOCK_SIZE - 5, -1, 5));
    trial.expect_fill(device + BLOCK_SIZE - 5, 0xff, 1, {5});
}

void short_fills_write_no_more(Trial &trial, unsigned char *device, unsigned char *) {
    for (size_t size : {1, 2, 3}) {
        EXPECT_HIP(trial, hipMemset(device + 16 * size + 1, 7, size));
        trial.expect_fill(device + 16 * size + 1, 7, 1, {size});
    }
}

void direction_comes_from_pointers(Trial &trial, unsigned char *device, unsigned char *host) {
    for (int kind = hipMemcpyHostToHost; kind <= hipMemcpyDefault; kind++) {
        unsigned char *here = device + 300 * kind, *there = host + 300 * kind;
        unsigned char *const copies[][2] = {
            {here, there}, {there + 100, here + 100}, {here + 200, here + 100}};
        for (const auto &[to, from] : copies) {
            EXPECT_HIP(trial, hipMemcpy(to, from, 50, hipMemcpyKind(kind)));
            trial.expect_copy(to, from, {50});
        }
    }
}

// The stream is busy when each copy arrives, so that a copy which did not block would be late.
void pageable_async_copies_block(Trial &trial, unsigned char *device, unsigned char *host) {
    constexpr size_t HALF = BLOCK_SIZE / 2, BUSY = 1 << 18;
    const Buffer busy(BUSY, ORIGIN_HIP_MALLOC);
    CHECK_HIP(hipMemsetAsync(busy.data, 0, BUSY, side_stream()));
    EXPECT_HIP(trial, hipMemcpyAsync(host, device, HALF, OUT, side_stream()));
    trial.expect_copy(host, device, {HALF});
    trial.expect_data();

    CHECK_HIP(hipMemsetAsync(busy.data, 0, BUSY, side_stream()));
    EXPECT_HIP(trial, hipMemcpyAsync(device + HALF, host + HALF, HALF, IN, side_stream()));
    memset(host + HALF, 0, HALF);
    trial.expect_copy(device + HALF, host + HALF, {HALF});
    trial.expect_fill(host + HALF, 0, 1, {HALF});
}

void overruns_are_refused(Trial &trial, unsigned char *device, unsigned char *host) {
    unsigned char *last = device + BLOCK_SIZE - 1, *other = trial.add(Place::Device);
    EXPECT_EQ(trial, hipMemset(device, 1, BLOCK_SIZE + 1), INVALID);
    EXPECT_EQ(trial, hipMemsetD32(device, 1, BLOCK_SIZE / 4 + 1), INVALID);
    EXPECT_EQ(trial, hipMemset2D(device, PITCH, 1, PITCH, BLOCK_SIZE / PITCH + 1), INVALID);
    EXPECT_EQ(trial, hipMemcpy(last, host, 2, IN), INVALID);
    EXPECT_EQ(trial, hipMemcpy(host, last, 2, OUT), INVALID);
    EXPECT_EQ(trial, hipMemcpy(other, last, 2, hipMemcpyDeviceToDevice), INVALID);
    EXPECT_EQ(trial, hipMemcpyAsync(last, other, 2, hipMemcpyDefault, side_stream()), INVALID);
    EXPECT_EQ(trial, hipMemcpy(device + 1, host, SIZE_MAX, IN), INVALID);
    EXPECT_EQ(trial, hipGetLastError(), INVALID);
}

void interior_overruns_are_refused(Trial &trial, unsigned char *device, unsigned char *) {
    EXPECT_EQ(trial, hipMemsetAsync(device + BLOCK_SIZE - 8, 1, 9, side_stream()), INVALID);
}

} // namespace

//@ without-shim[large]: fails
//@ misuse
CASE(copy_and_fill_rules) {
    try_rule("zero sizes succeed", zero_sizes_succeed);
    try_rule("null pointers fail", null_pointers_fail);
    try_rule("fills write bytes", fills_write_bytes);
    try_rule("short fills write no more", short_fills_write_no_more);
    try_rule("the direction comes from the pointers", direction_comes_from_pointers);
    try_rule("pageable async copies block", pageable_async_copies_block);
    try_rule("overruns are refused", overruns_are_refused);
    try_rule("overruns from the interior are refused", interior_overruns_are_refused);
}

namespace {

// `call(block)` runs on a block's first use, on a later one, and on HIP's own memory.
template <class Call> void check_once(const char *function, hipError_t status, const Call &call) {
    const auto take_count =
        reinterpret_cast<int (*)(const char *)>(dlsym(RTLD_DEFAULT, "take_count_of_calls"));
    CHECK(take_count != nullptr);
    unsigned char *ours = Trial(false).add(Place::Device);
    for (unsigned char *block : {ours, ours, Trial(true).add(Place::Device)}) {
        take_count(function);
        CHECK_STATUS(call(block), status);
        if (const int count = take_count(function); count != 1)
            FAIL("%s reached HIP %d times", function, count);
    }
}

} // namespace

#define CHECK_ONCE(status, function, ...)                                                          \
    check_once(#function, status, [&](unsigned char *block) { return function(__VA_ARGS__); })

//@ preload: shim call_counter.c
//@ bars: small
//@ misuse
CASE(a_call_is_forwarded_exactly_once) {
    unsigned char host[BLOCK_SIZE + 1] = {};
    hipPointerAttribute_t attributes;
    CHECK_ONCE(hipSuccess, hipMemset, block, 1, 8);
    CHECK_ONCE(INVALID, hipMemset, block, 1, sizeof host);
    CHECK_ONCE(hipSuccess, hipMemsetAsync, block, 1, 8, side_stream());
    CHECK_ONCE(hipSuccess, hipMemcpy, block, host, 8, IN);
    CHECK_ONCE(hipSuccess, hipMemcpy, block, block + 8, 8, hipMemcpyDeviceToDevice);
    CHECK_ONCE(INVALID, hipMemcpy, host, block, sizeof host, OUT);
    CHECK_ONCE(hipSuccess, hipMemcpyAsync, host, block, 8, OUT, side_stream());
    CHECK_ONCE(hipSuccess, hipMemcpy2D, block, PITCH, host, PITCH, 8, 2, IN);
    CHECK_ONCE(hipSuccess, hipPointerGetAttributes, &attributes, block);
}
