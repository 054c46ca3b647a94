// What only a current driver has: dmabuf, managed and virtual memory, and XGMI.
//@ only: hip>=6.4
//@ compilers: clang gcc
//@ bars: small large
//@ origins: target_alloc map
#include <harness.h>

#include <unistd.h>

// One below the size at which HIP changes its path, and one above that at which ROCr packs blocks.
static const size_t SMALL = 4000, LARGE = 3 << 20;

// Each kind of copy, to the other memory and back into a cleared block.
static void exchange_with(void *other) {
    hipStream_t stream;
    CHECK_HIP(hipStreamCreate(&stream));
    unsigned seed = 0;
    for (size_t size : {SMALL, size_t{100000}})
        for (hipMemcpyKind kind : {hipMemcpyDefault, hipMemcpyDeviceToDevice})
            for (bool is_async : {false, true}) {
                const Bytes expected = pattern(size, ++seed);
                const Buffer from(expected), to(Bytes(size, 0));
                const auto copy = [&](void *target, const void *source) {
                    CHECK_HIP(is_async ? hipMemcpyAsync(target, source, size, kind, stream)
                                       : hipMemcpy(target, source, size, kind));
                };
                copy(other, from.data);
                copy(to.data, other);
                CHECK_HIP(hipDeviceSynchronize());
                CHECK_SAME(to.read(), expected);
            }
    CHECK_HIP(hipStreamDestroy(stream));
    // The checker must know that a kernel reaches this memory.
    region_fill(other, 7, 64, 0);
    Bytes filled(64);
    CHECK_HIP(hipMemcpy(filled.data(), other, 64, hipMemcpyDeviceToHost));
    CHECK_FILLED(filled.data(), 7, 64);
}

CASE(copies_with_managed_memory) {
    int is_managed = 0;
    CHECK_HIP(hipDeviceGetAttribute(&is_managed, hipDeviceAttributeManagedMemory, 0));
    CHECK_EQ(is_managed, 1);
    unsigned char *managed = nullptr;
    CHECK_HIP(hipMallocManaged(&managed, LARGE));
    exchange_with(managed);
    CHECK_FILLED(managed, 7, 64);
    CHECK_HIP(hipFree(managed));
}

CASE(copies_with_memory_that_the_program_has_mapped) {
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, 0};
    const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
    const size_t size = 2 << 20;
    hipMemGenericAllocationHandle_t handle;
    void *address = nullptr;
    CHECK_HIP(hipMemCreate(&handle, size, &properties, 0));
    CHECK_HIP(hipMemAddressReserve(&address, size, 0, nullptr, 0));
    CHECK_HIP(hipMemMap(address, size, 0, handle, 0));
    CHECK_HIP(hipMemSetAccess(address, size, &access, 1));
    exchange_with(address);
    CHECK_HIP(hipMemUnmap(address, size));
    CHECK_HIP(hipMemRelease(handle));
    CHECK_HIP(hipMemAddressFree(address, size));
}

CASE(copies_with_memory_of_the_default_pool) {
    void *block = nullptr;
    CHECK_HIP(hipMallocAsync(&block, LARGE, nullptr));
    CHECK_HIP(hipStreamSynchronize(nullptr));
    exchange_with(block);
    CHECK_HIP(hipFreeAsync(block, nullptr));
    CHECK_HIP(hipStreamSynchronize(nullptr));
}

//@ gpus: 2
//@ bars: large
//@ compilers: clang
//@ needs: simulator
CASE(copies_between_peers_over_xgmi) {
    const uint32_t XGMI = 4;
    uint32_t link = 0, hops = 0;
    CHECK_HIP(hipExtGetLinkTypeAndHopCount(0, 1, &link, &hops));
    CHECK_EQ(link, XGMI);
    CHECK_HIP(hipDeviceEnablePeerAccess(1, 0));
    for (size_t size : {SMALL, LARGE}) {
        const Bytes expected = pattern(size);
        const Buffer first(expected), second(size, selected_origin(), 1), third(size);
        CHECK_HIP(hipMemcpyPeer(second.data, 1, first.data, 0, size));
        CHECK_HIP(hipDeviceSynchronize());
        CHECK_HIP(hipMemcpyAsync(third.data, second.data, size, hipMemcpyDefault, nullptr));
        CHECK_HIP(hipDeviceSynchronize());
        CHECK_SAME(third.read(), expected);
    }
}

#if HIP_AT_LEAST(7, 0)
// A network card gets GPU memory through this descriptor. Here HIP itself imports it. The second
// block may have the first one's address, and must not have its memory.
//@ only: hip>=7
//@ without-shim: fails
CASE(a_dmabuf_holds_the_blocks_bytes) {
    for (unsigned seed : {1, 2}) {
        const Bytes expected = pattern(LARGE, seed);
        const Buffer block(expected);
        hipExternalMemoryHandleDesc description{};
        description.type = hipExternalMemoryHandleTypeOpaqueFd;
        description.size = LARGE;
        CHECK_HIP(hipMemGetHandleForAddressRange(&description.handle.fd, block.data, LARGE,
                                                 hipMemRangeHandleTypeDmaBufFd, 0));
        hipExternalMemory_t imported;
        hipExternalMemoryBufferDesc part{};
        part.size = LARGE;
        void *alias = nullptr;
        CHECK_HIP(hipImportExternalMemory(&imported, &description));
        CHECK_HIP(hipExternalMemoryGetMappedBuffer(&alias, imported, &part));
        CHECK_NE(alias, block.data);
        Bytes seen(LARGE);
        CHECK_HIP(hipMemcpy(seen.data(), alias, LARGE, hipMemcpyDeviceToHost));
        CHECK_SAME(seen, expected);
        CHECK_HIP(hipMemset(alias, 9, 64));
        CHECK_HIP(hipDeviceSynchronize());
        CHECK_FILLED(block.read().data(), 9, 64);
        CHECK_HIP(hipFree(alias));
        CHECK_HIP(hipDestroyExternalMemory(imported));
        close(description.handle.fd);
    }
}
#endif
