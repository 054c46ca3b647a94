// OpenMP memory on a machine with several GPUs.
//@ compilers: clang gcc
//@ gpus: 2
//@ link: -lhsa-runtime64
#include <harness.h>

#include <cstdlib>
#include <hsa/hsa_ext_amd.h>

// Large enough for a block of the driver's own, so that it inherits no neighbour's peer access.
constexpr size_t OWN_BLOCK = 2 << 20;
constexpr size_t SIZE = 1000;

#ifdef __clang__
constexpr bool IS_GCC = false;
#else
constexpr bool IS_GCC = true;
#endif

// ROCr's word on which GPU holds the memory. It owes nothing to either runtime's numbering.
static uint64_t gpu_holding(void *pointer) {
    hsa_amd_pointer_info_t info = {};
    info.size = sizeof info;
    CHECK_EQ(hsa_amd_pointer_info(pointer, &info, nullptr, nullptr, nullptr), HSA_STATUS_SUCCESS);
    CHECK_EQ(info.type, HSA_EXT_POINTER_TYPE_HSA);
    return info.agentOwner.handle;
}

static int hip_devices() {
    int count = 0;
    CHECK_HIP(hipGetDeviceCount(&count));
    return count;
}

static int current_device() {
    int device = -1;
    CHECK_HIP(hipGetDevice(&device));
    return device;
}

// HIP's number for the GPU that holds the memory, or -1 if HIP cannot see that GPU.
static int hip_device_holding(void *pointer) {
    for (int device = 0; device < hip_devices(); device++)
        if (gpu_holding(Buffer(1, ORIGIN_HIP_MALLOC, device).data) == gpu_holding(pointer))
            return device;
    return -1;
}

// Gives the device that HIP reports, after checking the rest of its answer.
static int query(const Buffer &buffer, hipMemoryType type = hipMemoryTypeDevice) {
    hipPointerAttribute_t attributes;
    CHECK_HIP(hipPointerGetAttributes(&attributes, buffer.data));
    CHECK_EQ(memory_type(&attributes), type);
    hipDeviceptr_t base = nullptr;
    size_t size = 0;
    CHECK_HIP(hipMemGetAddressRange(&base, &size, buffer.data + buffer.size - 1));
    CHECK_EQ(base, buffer.base);
    if (buffer.exact_bounds)
        CHECK_EQ(size, buffer.block_size);
    else
        CHECK_GE(size, buffer.block_size);
    return attributes.device;
}

// A kernel of one GPU reads the memory of another: a page fault, unless it has peer access.
static void check_from_peer(int reader, const Buffer &buffer, const Bytes &expected) {
    Bytes seen(expected.size());
    region_read(seen.data(), buffer.data, seen.size(), reader);
    CHECK_SAME(seen, expected);
}

static void check_every_owner() {
    CHECK_EQ(hip_devices(), 2);
    CHECK_EQ(omp_get_num_devices(), 2);
    for (int current : {1, 0})
        for (int device : {0, 1}) {
            const origin from = selected_origin();
            if (IS_GCC && device == 1 && from != ORIGIN_HIP_MALLOC && from != ORIGIN_GLOBAL)
                continue; // not VRAM: see gcc_memory_of_a_second_gpu
            // The size differs each time, so that this is a first use and not a parked block.
            Buffer buffer(SIZE * (1 + 9 * current), from, device);
            CHECK_HIP(hipSetDevice(current));
            const int reported = query(buffer);
            CHECK_EQ(current_device(), current);
            const int owner = hip_device_holding(buffer.data);
            CHECK_EQ(reported, owner);

            CHECK_HIP(hipSetDevice(owner));
            CHECK_HIP(hipMemset(buffer.data, 7, buffer.size));
            CHECK_HIP(hipDeviceSynchronize());
            Bytes seen(buffer.size);
            if (from == ORIGIN_HIP_MALLOC) // whose device number means nothing to OpenMP
                CHECK_HIP(hipMemcpy(seen.data(), buffer.data, seen.size(), hipMemcpyDeviceToHost));
            else
                seen = buffer.read();
            CHECK_SAME(seen, Bytes(buffer.size, 7));
        }
}

//@ origins: target_alloc map global
//@ bars: small large
//@ only: large|target_alloc|hip_malloc
//@ without-shim[large target_alloc clang]: fails
//@ support: Owning device, second GPU
CASE(owner) { check_every_owner(); }

//@ origins: target_alloc
//@ gpus[both]: 3
//@ variant: hip HIP_VISIBLE_DEVICES=1,0
//@ variant: cuda CUDA_VISIBLE_DEVICES=1,0
//@ variant: rocr ROCR_VISIBLE_DEVICES=1,0
//@ variant: both ROCR_VISIBLE_DEVICES=2,0 HIP_VISIBLE_DEVICES=1,0
//@ only: clang|both
//@ only: hip6.4|both
CASE(owner_when_renumbered) { check_every_owner(); }

//@ compilers: clang
//@ env: HIP_VISIBLE_DEVICES=1
//@ misuse
//@ stderr-once: omphip:
CASE(gpu_hidden_from_hip) {
    Buffer hidden(pattern(SIZE), ORIGIN_TARGET_ALLOC, 0), other(SIZE, ORIGIN_TARGET_ALLOC, 0);
    Buffer visible(pattern(SIZE), ORIGIN_TARGET_ALLOC, 1);
    CHECK_EQ(hip_device_holding(hidden.data), -1);
    for (const Buffer *buffer : {&hidden, &other, &hidden}) {
        hipDeviceptr_t base = nullptr;
        size_t size = 0;
        CHECK(hipMemGetAddressRange(&base, &size, buffer->data) != hipSuccess ||
              base != buffer->base);
    }
    CHECK_EQ(query(visible), 0);
    CHECK_HIP(hipMemset(visible.data, 7, SIZE));
    CHECK_SAME(visible.read_in_region(), Bytes(SIZE, 7));
    CHECK_SAME(hidden.read_in_region(), pattern(SIZE));
}

static void copy_between(const Buffer &to, const Buffer &from) {
    hipStream_t stream;
    CHECK_HIP(hipStreamCreate(&stream));
    for (unsigned form = 0; form < 4; form++) {
        from.write(pattern(SIZE, form));
        if (form == 0)
            CHECK_HIP(hipMemcpyPeer(to.data, to.device, from.data, from.device, SIZE));
        if (form == 1)
            CHECK_HIP(hipMemcpyPeerAsync(to.data, to.device, from.data, from.device, SIZE, stream));
        if (form == 2)
            CHECK_HIP(hipMemcpy(to.data, from.data, SIZE, hipMemcpyDeviceToDevice));
        if (form == 3)
            CHECK_HIP(hipMemcpyAsync(to.data, from.data, SIZE, hipMemcpyDefault, stream));
        if (form % 2 == 1)
            CHECK_HIP(hipStreamSynchronize(stream));
        else if (selected_origin() == ORIGIN_HIP_MALLOC || !shim_is_on()) // HIP may return early
            for (int device : {1, 0}) {
                CHECK_HIP(hipSetDevice(device));
                CHECK_HIP(hipDeviceSynchronize());
            }
        CHECK_SAME(to.read(), pattern(SIZE, form));
    }
    CHECK_HIP(hipStreamDestroy(stream));
}

//@ origins: target_alloc map
//@ bars: small large
//@ only: !map|clang
//@ only: !map|small
//@ without-shim[small target_alloc clang]: fails
//@ skip[gcc small hip5.7 target_alloc]: GCC gives a second GPU host memory, which has no record unless the GPUs are peers, and HIP 5.7 crashes on it
//@ support: Peer copies
CASE(peer_copies) {
    Buffer first(SIZE, selected_origin(), 0), second(SIZE, selected_origin(), 1);
    Buffer native(SIZE, ORIGIN_HIP_MALLOC, 1);
    CHECK_HIP(hipSetDevice(0));
    for (bool peer_access : {false, true}) {
        int possible = 0;
        CHECK_HIP(hipDeviceCanAccessPeer(&possible, 0, 1));
        if (peer_access && possible)
            CHECK_HIP(hipDeviceEnablePeerAccess(1, 0));
        copy_between(second, first);
        copy_between(first, second);
        copy_between(first, native);
    }
}

//@ origins: target_alloc
//@ bars: small large
//@ without-shim[small clang]: fails
CASE(pinned_copies_while_another_gpu_is_current) {
    Buffer buffer(SIZE, selected_origin(), 1);
    CHECK_HIP(hipSetDevice(0));
    void *pinned;
    hipStream_t stream;
    CHECK_HIP(hipHostMalloc(&pinned, SIZE, hipHostMallocDefault));
    CHECK_HIP(hipStreamCreate(&stream));
    for (bool async : {false, true}) {
        const auto copy = [&](void *to, const void *from, hipMemcpyKind kind) {
            CHECK_HIP(async ? hipMemcpyAsync(to, from, SIZE, kind, stream)
                            : hipMemcpy(to, from, SIZE, kind));
            CHECK_HIP(hipStreamSynchronize(stream));
        };
        make_pattern(pinned, SIZE, 2 + async);
        copy(buffer.data, pinned, hipMemcpyHostToDevice);
        CHECK_SAME(buffer.read_in_region(), pattern(SIZE, 2 + async));
        buffer.write(pattern(SIZE, 4 + async));
        CHECK_HIP(hipSetDevice(0));
        copy(pinned, buffer.data, hipMemcpyDeviceToHost);
        CHECK_BYTES(pinned, pattern(SIZE, 4 + async).data(), SIZE);
    }
    CHECK_EQ(current_device(), 0);
    CHECK_HIP(hipStreamDestroy(stream));
    CHECK_HIP(hipHostFree(pinned));
}

// LLVM opens each block to every GPU. HIP's own grants replace that, and name only the GPUs that
// it sees and has been told to connect.
//@ compilers: clang
//@ bars: large
//@ gpus: 3
//@ env: HIP_VISIBLE_DEVICES=0,1
//@ misuse
CASE(peer_access_from_openmp_survives) {
    Buffer early(OWN_BLOCK, ORIGIN_TARGET_ALLOC, 0), late(OWN_BLOCK, ORIGIN_TARGET_ALLOC, 0);
    const auto fill_and_check = [](const Buffer &buffer, unsigned char value) {
        CHECK_HIP(hipSetDevice(0));
        CHECK_HIP(hipMemset(buffer.data, value, SIZE));
        for (int reader : {1, 2})
            check_from_peer(reader, buffer, Bytes(SIZE, value));
    };
    fill_and_check(early, 1);
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipDeviceEnablePeerAccess(0, 0));
    fill_and_check(early, 2);
    fill_and_check(late, 3);
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipDeviceDisablePeerAccess(0));
    fill_and_check(early, 4);
    fill_and_check(late, 5);
}

// GCC opens a block to no other GPU, so only HIP's grant can make these reads work.
//@ compilers: gcc
//@ origins: target_alloc
//@ bars: large
CASE(peer_access_from_hip_applies) {
    Buffer early(OWN_BLOCK, selected_origin(), 0), late(OWN_BLOCK, selected_origin(), 0);
    early.write(pattern(SIZE, 1));
    late.write(pattern(SIZE, 2));
    CHECK_EQ(query(early), 0);
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipDeviceEnablePeerAccess(0, 0));
    CHECK_EQ(query(late), 0);
    check_from_peer(1, early, pattern(SIZE, 1));
    check_from_peer(1, late, pattern(SIZE, 2));
}

// libgomp allocates from regions, and ROCr lists VRAM among those of its first GPU only. The
// others get system memory, and HIP must say so.
//@ compilers: gcc
CASE(gcc_memory_of_a_second_gpu) {
    Buffer buffer(pattern(SIZE), ORIGIN_TARGET_ALLOC, 1);
    CHECK_BYTES(buffer.data, pattern(SIZE).data(), SIZE);
    query(buffer, hipMemoryTypeHost);
    CHECK_HIP(hipSetDevice(1));
    CHECK_HIP(hipMemset(buffer.data, 7, SIZE));
    CHECK_SAME(buffer.read_in_region(), Bytes(SIZE, 7));
    hipIpcMemHandle_t handle;
    CHECK_STATUS(hipIpcGetMemHandle(&handle, buffer.data), hipErrorInvalidValue);
}

// ROCm/rocm-systems#7099: HIP gave a range that began at 0x100, and the exit hung.
//@ compilers: clang
//@ bars: large
//@ variant: freed FREE_BEFORE_EXIT=1
//@ variant: kept
//@ misuse[kept]
//@ repeat: 2
//@ without-shim[freed]: fails
CASE(query_on_gpu_1_then_exit) {
    const Buffer *buffer = new Buffer(1 << 20, ORIGIN_TARGET_ALLOC, 1);
    CHECK_EQ(query(*buffer), 1);
    if (getenv("FREE_BEFORE_EXIT"))
        delete buffer;
}
