// The core checks: one case for each row of the support table. This file also builds for CUDA
// (see cuda/measure), so it keeps to calls that both platforms have.
//@ origins: target_alloc
//@ bars: small large
//@ only: small|!hip_malloc
#include <harness.h>

#include <semaphore.h>
#include <string.h>
#include <time.h>

namespace {

constexpr size_t SIZE = 12288, PITCH = 256, ROWS = 8, WIDTH = 100, HEIGHT = 5, DEPTH = 3;

hipStream_t new_stream() {
    hipStream_t stream;
    CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

unsigned char *pinned(const Bytes &content) {
    void *host = nullptr;
    CHECK_HIP(hipHostMalloc(&host, content.size(), 0));
    return static_cast<unsigned char *>(memcpy(host, content.data(), content.size()));
}

// NVIDIA's fills and device copies may return early on any memory, so every row waits.
Bytes settled(const Buffer &buffer) {
    CHECK_HIP(hipDeviceSynchronize());
    return buffer.read();
}

// The usual pattern, with a box of so many slices taken from `inside`.
Bytes with_box(const Bytes &inside, size_t depth) {
    Bytes bytes = pattern(SIZE);
    for (size_t slice = 0; slice < depth; slice++)
        for (size_t row = 0; row < HEIGHT; row++) {
            const size_t start = (slice * ROWS + row) * PITCH;
            memcpy(&bytes[start], &inside[start], WIDTH);
        }
    return bytes;
}

hipPitchedPtr pitched(void *data) { return {data, PITCH, PITCH, ROWS}; }

void launch(hipGraph_t graph) {
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    CHECK_HIP(hipGraphLaunch(exec, new_stream()));
}

struct Gate {
    sem_t opened;
    bool gave_up = false;
};

// Holds a stream. Only a call that blocks makes it give up, which is expected without the shim.
void wait_at(hipStream_t, hipError_t, void *address) {
    Gate *gate = static_cast<Gate *>(address);
    timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += shim_is_on() ? 100 : 1;
    gate->gave_up = sem_timedwait(&gate->opened, &deadline) != 0;
}

} // namespace

//@ support: `hipMemset`
CASE(fill) {
    const Buffer buffer(pattern(SIZE));
    CHECK_HIP(hipMemset(buffer.data, 7, SIZE));
    CHECK_SAME(settled(buffer), Bytes(SIZE, 7));
}

//@ support: `hipMemsetAsync`, inside a block
CASE(fill_async) {
    Bytes expected = pattern(SIZE);
    const Buffer buffer(expected);
    CHECK_HIP(hipMemsetAsync(buffer.data + 5001, 7, 999, new_stream()));
    memset(&expected[5001], 7, 999);
    CHECK_SAME(settled(buffer), expected);
}

//@ support: `hipMemset2D`
CASE(fill_2d) {
    const Buffer buffer(pattern(SIZE));
    CHECK_HIP(hipMemset2D(buffer.data, PITCH, 7, WIDTH, HEIGHT));
    CHECK_SAME(settled(buffer), with_box(Bytes(SIZE, 7), 1));
}

//@ support: `hipMemset3D`
CASE(fill_3d) {
    const Buffer buffer(pattern(SIZE));
    CHECK_HIP(hipMemset3D(pitched(buffer.data), 7, {WIDTH, HEIGHT, DEPTH}));
    CHECK_SAME(settled(buffer), with_box(Bytes(SIZE, 7), DEPTH));
}

//@ support: `hipMemcpy` from the host
CASE(copy_in) {
    const Buffer buffer(pattern(SIZE));
    CHECK_HIP(hipMemcpy(buffer.data, pattern(SIZE, 2).data(), SIZE, hipMemcpyHostToDevice));
    CHECK_SAME(settled(buffer), pattern(SIZE, 2));
}

//@ support: `hipMemcpy` to the host
CASE(copy_out) {
    const Buffer buffer(pattern(SIZE));
    Bytes host(SIZE);
    CHECK_HIP(hipMemcpy(host.data(), buffer.data, SIZE, hipMemcpyDeviceToHost));
    CHECK_SAME(host, pattern(SIZE));
}

//@ support: `hipMemcpy` between two blocks
CASE(copy_on_device) {
    const Buffer to(pattern(SIZE)), from(pattern(SIZE, 2));
    CHECK_HIP(hipMemcpy(to.data, from.data, SIZE, hipMemcpyDeviceToDevice));
    CHECK_SAME(settled(to), pattern(SIZE, 2));
}

//@ support: `hipMemcpyDefault`, to and from `hipMalloc` memory
CASE(copy_by_pointers) {
    const Buffer to(pattern(SIZE)), from(pattern(SIZE, 2)), native(SIZE, ORIGIN_HIP_MALLOC);
    CHECK_HIP(hipMemcpy(native.data, from.data, SIZE, hipMemcpyDefault));
    CHECK_HIP(hipMemcpy(to.data, native.data, SIZE, hipMemcpyDefault));
    CHECK_SAME(settled(to), pattern(SIZE, 2));
}

static void check_copy_does_not_block(size_t size) {
    const Buffer buffer(pattern(size));
    const hipStream_t stream = new_stream();
    unsigned char *host = pinned(pattern(size, 2));
    Gate gate;
    sem_init(&gate.opened, 0, 0);
    CHECK_HIP(hipStreamAddCallback(stream, wait_at, &gate, 0));
    CHECK_HIP(hipMemcpyAsync(buffer.data, host, size, hipMemcpyHostToDevice, stream));
    sem_post(&gate.opened);
    CHECK_SAME(settled(buffer), pattern(size, 2));
    CHECK(!gate.gave_up);
}

//@ support: `hipMemcpyAsync` of 12 KiB from pinned memory does not block (`OMPHIP_ASYNC=async`)
//@ env: OMPHIP_ASYNC=async
CASE(copy_async) { check_copy_does_not_block(SIZE); }

//@ support: `hipMemcpyAsync` of 64 KiB, likewise
//@ env: OMPHIP_ASYNC=async
CASE(large_copy_async) { check_copy_does_not_block(64 << 10); }

//@ support: `hipMemcpy2D`
CASE(copy_2d) {
    const Buffer buffer(pattern(SIZE));
    const Bytes host = pattern(SIZE, 2);
    CHECK_HIP(
        hipMemcpy2D(buffer.data, PITCH, host.data(), PITCH, WIDTH, HEIGHT, hipMemcpyHostToDevice));
    CHECK_SAME(settled(buffer), with_box(host, 1));
}

//@ support: `hipMemcpy3D`
CASE(copy_3d) {
    const Buffer buffer(pattern(SIZE, 2));
    Bytes host = pattern(SIZE);
    hipMemcpy3DParms copy{};
    copy.srcPtr = pitched(buffer.data);
    copy.dstPtr = pitched(host.data());
    copy.extent = {WIDTH, HEIGHT, DEPTH};
    copy.kind = hipMemcpyDeviceToHost;
    CHECK_HIP(hipMemcpy3D(&copy));
    CHECK_SAME(host, with_box(pattern(SIZE, 2), DEPTH));
}

//@ support: An overrun is refused
//@ skip[apu]: host memory has no bounds that HIP could check
//@ misuse
CASE(overrun) {
    const Buffer buffer(pattern(SIZE - 1000));
    CHECK_HIP(hipMemset(buffer.data, 7, buffer.size));
    CHECK_STATUS(hipMemset(buffer.data, 9, buffer.room() + 512), hipErrorInvalidValue);
    CHECK_SAME(settled(buffer), Bytes(buffer.size, 7));
}

//@ support: `hipPointerGetAttributes`
CASE(attributes) {
    const Buffer buffer(SIZE);
    hipPointerAttribute_t attributes{};
    CHECK_HIP(hipPointerGetAttributes(&attributes, buffer.data + 100));
    CHECK_EQ(memory_type(&attributes), hipMemoryTypeDevice);
    CHECK_EQ(attributes.device, 0);
    CHECK_EQ(attributes.devicePointer, buffer.data + 100);
    CHECK(attributes.hostPointer == nullptr);
}

//@ support: `hipMemGetAddressRange`
CASE(address_range) {
    const Buffer buffer(SIZE);
    void *base = nullptr;
    size_t size = 0;
    CHECK_HIP(hipMemGetAddressRange(&base, &size, buffer.data + 100));
    CHECK_EQ(base, buffer.base);
    CHECK_EQ(size, buffer.block_size);
}

//@ support: Graph node that fills
CASE(graph_fill) {
    const Buffer buffer(pattern(SIZE));
    hipMemsetParams fill{};
    fill.dst = buffer.data;
    fill.value = 7;
    fill.elementSize = fill.height = 1;
    fill.width = SIZE;
    hipGraph_t graph;
    hipGraphNode_t node;
    CHECK_HIP(hipGraphCreate(&graph, 0));
    CHECK_HIP(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    launch(graph);
    CHECK_SAME(settled(buffer), Bytes(SIZE, 7));
}

//@ support: Stream capture of a copy
CASE(capture) {
    const Buffer buffer(pattern(SIZE));
    const hipStream_t stream = new_stream();
    unsigned char *host = pinned(pattern(SIZE, 2));
    hipGraph_t graph;
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK_HIP(hipMemcpyAsync(buffer.data, host, SIZE, hipMemcpyHostToDevice, stream));
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_SAME(settled(buffer), pattern(SIZE));
    launch(graph);
    CHECK_SAME(settled(buffer), pattern(SIZE, 2));
}

//@ support: `hipStreamWriteValue32`
CASE(write_value) {
    Bytes expected = pattern(SIZE);
    const Buffer buffer(expected);
    CHECK_HIP(hipStreamWriteValue32(new_stream(), buffer.data + 64, 0x07070707, 0));
    memset(&expected[64], 7, 4);
    CHECK_SAME(settled(buffer), expected);
}

//@ support: `hipIpcGetMemHandle`
CASE(ipc_export) {
    const Buffer buffer(SIZE);
    hipIpcMemHandle_t handle{};
    const hipIpcMemHandle_t empty{};
    CHECK_HIP(hipIpcGetMemHandle(&handle, buffer.base));
    CHECK(memcmp(&handle, &empty, sizeof handle) != 0);
}

#pragma omp begin declare target
int setting = 1;
#pragma omp end declare target

//@ support: `hipMemcpyToSymbol` on a `declare target` variable
//@ origins: none
CASE(symbol) {
    const void *symbol = &setting;
    int value = 7;
    CHECK_HIP(hipMemcpyToSymbol(symbol, &value, sizeof value, 0, hipMemcpyHostToDevice));
    CHECK_HIP(hipDeviceSynchronize());
    ON_DEVICE(map(from : value), value = 2 * setting);
    CHECK_EQ(value, 14);
}

//@ support: Graph node that copies from host to host
//@ origins: none
CASE(graph_host_copy) {
    const Bytes from = pattern(SIZE);
    Bytes to(SIZE);
    hipGraph_t graph;
    hipGraphNode_t node;
    CHECK_HIP(hipGraphCreate(&graph, 0));
    CHECK_HIP(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to.data(), from.data(), SIZE,
                                      hipMemcpyHostToHost));
    launch(graph);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_SAME(to, from);
}
