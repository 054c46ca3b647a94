// The calls that are wrapped only because of parked blocks.
//@ env: OMPHIP_PARK_LIMIT=1G
//@ needs: simulator
//@ vram-mib: 512
#include "trial.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

namespace {

// Two of these do not fit. The sides make an array of 32-bit elements.
constexpr size_t SIDE = 8192, PITCH = 4 * SIDE, SIZE = PITCH * SIDE;

size_t free_memory() {
    size_t free = 0, total = 0;
    CHECK_HIP(hipMemGetInfo(&free, &total));
    return free;
}

// Only a query, because HIP frees memory late when a command has used it.
void check_size(void *memory) {
    size_t size = 0;
    CHECK_HIP(hipMemPtrGetInfo(memory, &size));
    CHECK_EQ(size, SIZE);
}

void park_a_block() {
    check_size(Buffer(SIZE, ORIGIN_TARGET_ALLOC).data);
    CHECK_GE(SIMULATOR(simgpu_count)(0, SIMGPU_VRAM_IN_USE), SIZE);
    CHECK_GE(free_memory(), SIZE);
}

void check_usable(void *memory) {
    unsigned char last[8] = {};
    unsigned char *end = static_cast<unsigned char *>(memory) + BLOCK_SIZE - sizeof last;
    CHECK_HIP(hipMemset(end, 7, sizeof last));
    CHECK_HIP(hipMemcpy(last, end, sizeof last, hipMemcpyDefault));
    CHECK_FILLED(last, 7, sizeof last);
}

} // namespace

// The failure of the first attempt must leave no trace.
#define CHECK_FINDS_ROOM(...)                                                                      \
    do {                                                                                           \
        park_a_block();                                                                            \
        CHECK_HIP(__VA_ARGS__);                                                                    \
        CHECK_HIP(hipGetLastError());                                                              \
    } while (0)

CASE(allocations_take_parked_memory) {
    void *memory = nullptr;
    size_t pitch = 0;
    hipPitchedPtr box{};
    const auto check_and_free = [](void *pointer) {
        check_size(pointer);
        CHECK_HIP(hipFree(pointer));
    };
    CHECK_FINDS_ROOM(hipMalloc(&memory, SIZE));
    check_and_free(memory);
    CHECK_FINDS_ROOM(hipExtMallocWithFlags(&memory, SIZE, hipDeviceMallocDefault));
    check_and_free(memory);
    CHECK_FINDS_ROOM(hipMallocPitch(&memory, &pitch, PITCH, SIDE));
    check_and_free(memory);
    CHECK_FINDS_ROOM(hipMemAllocPitch(&memory, &pitch, PITCH, SIDE, 4));
    check_and_free(memory);
    CHECK_FINDS_ROOM(hipMalloc3D(&box, {PITCH, SIDE / 2, 2}));
    check_and_free(box.ptr);

    hipArray_t array = nullptr;
    const hipChannelFormatDesc format{32, 0, 0, 0, hipChannelFormatKindUnsigned};
    const HIP_ARRAY_DESCRIPTOR plane{SIDE, SIDE, HIP_AD_FORMAT_UNSIGNED_INT32, 1};
    const HIP_ARRAY3D_DESCRIPTOR volume{512, 512, 256, HIP_AD_FORMAT_UNSIGNED_INT32, 1, 0};
    CHECK_FINDS_ROOM(hipMallocArray(&array, &format, SIDE, SIDE, 0));
    CHECK_HIP(hipFreeArray(array));
    CHECK_FINDS_ROOM(hipMalloc3DArray(&array, &format, {512, 512, 256}, 0));
    CHECK_HIP(hipFreeArray(array));
    CHECK_FINDS_ROOM(hipArrayCreate(&array, &plane));
    CHECK_HIP(hipArrayDestroy(array));
    CHECK_FINDS_ROOM(hipArray3DCreate(&array, &volume));
    CHECK_HIP(hipArrayDestroy(array));

    hipMipmappedArray_t levels = nullptr;
    HIP_ARRAY3D_DESCRIPTOR top = volume;
    const auto check_mipmap = [&](hipError_t status) {
        // HIP has no mipmaps for most GPUs, the simulated one included.
        CHECK_STATUS(hipGetLastError(), status);
        CHECK_NE(status, hipErrorOutOfMemory);
        if (status == hipSuccess)
            CHECK_HIP(hipMipmappedArrayDestroy(levels));
    };
    park_a_block();
    check_mipmap(hipMallocMipmappedArray(&levels, &format, {512, 512, 256}, 1, 0));
    park_a_block();
    check_mipmap(hipMipmappedArrayCreate(&levels, &top, 1));

    // The host's memory does not run out here, so these only have to work beside a parked block.
    CHECK_FINDS_ROOM(hipMallocManaged(&memory, BLOCK_SIZE, hipMemAttachGlobal));
    check_usable(memory);
    CHECK_FINDS_ROOM(hipHostMalloc(&memory, BLOCK_SIZE, 0));
    check_usable(memory);
    CHECK_FINDS_ROOM(hipHostAlloc(&memory, BLOCK_SIZE, 0));
    check_usable(memory);
    CHECK_FINDS_ROOM(hipMallocHost(&memory, BLOCK_SIZE));
    check_usable(memory);
    CHECK_FINDS_ROOM(hipMemAllocHost(&memory, BLOCK_SIZE));
    check_usable(memory);
}

// A pool keeps what it has been given, so each of these has a process of its own. HIP 7's pools
// would use virtual memory management, which the simulator lacks.
//@ env: HIP_MEM_POOL_USE_VM=0 DEBUG_HIP_MEM_POOL_VMHEAP=0
CASE(a_stream_takes_parked_memory) {
    void *memory = nullptr;
    CHECK_FINDS_ROOM(hipMallocAsync(&memory, SIZE, side_stream()));
    check_usable(memory);
}

//@ env: HIP_MEM_POOL_USE_VM=0 DEBUG_HIP_MEM_POOL_VMHEAP=0
CASE(a_pool_takes_parked_memory) {
    void *memory = nullptr;
    hipMemPool_t pool;
    CHECK_HIP(hipDeviceGetDefaultMemPool(&pool, 0));
    CHECK_FINDS_ROOM(hipMallocFromPoolAsync(&memory, SIZE, pool, side_stream()));
    check_usable(memory);
}

namespace {

// Once there is a graph no block is parked, so that an address comes back as it does without omphip.
template <class Instantiate> void check_graph_outlives_its_block(const Instantiate &instantiate) {
    constexpr size_t UNCACHED = 20000;
    buffer first = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
    hipMemsetParams fill{};
    fill.dst = first.data;
    fill.value = 7;
    fill.elementSize = fill.height = 1;
    fill.width = UNCACHED;
    hipGraph_t graph;
    hipGraphNode_t node;
    hipGraphExec_t exec;
    CHECK_HIP(hipGraphCreate(&graph, 0));
    CHECK_HIP(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    CHECK_HIP(instantiate(&exec, graph));
    buffer_free(&first);
    CHECK_HIP(hipDeviceSynchronize());

    // A parked block would go only to a request of its own size.
    const Buffer second(pattern(UNCACHED + 4), ORIGIN_TARGET_ALLOC);
    CHECK_EQ(second.data, fill.dst);
    CHECK_HIP(hipGraphLaunch(exec, side_stream()));
    CHECK_HIP(hipStreamSynchronize(side_stream()));
    CHECK_FILLED(second.read().data(), 7, UNCACHED);
}

} // namespace

//@ misuse
CASE(a_graph_made_with_flags_ends_parking) {
    check_graph_outlives_its_block(
        [](auto exec, auto graph) { return hipGraphInstantiateWithFlags(exec, graph, 0); });
}

#if HIP_AT_LEAST(6, 4)
//@ only: hip>=6.4
//@ misuse
CASE(a_graph_made_with_parameters_ends_parking) {
    check_graph_outlives_its_block([](auto exec, auto graph) {
        return hipGraphInstantiateWithParams(exec, graph, address_of(hipGraphInstantiateParams{}));
    });
}
#endif
