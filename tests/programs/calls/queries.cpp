// Questions about a pointer, and advice on it.
//@ bars: small large
#include "trial.h"

#include <cstdio>
#include <cstdlib>
#include <unistd.h>

namespace {

constexpr size_t AT = 100;

// Addresses differ between the two sides of a trial, but their offsets into the block do not.
long long relative(const void *address, const void *block) {
    const uintptr_t offset = uintptr_t(address) - uintptr_t(block);
    return static_cast<long long>(offset < BLOCK_SIZE ? offset + 1 : uintptr_t(address));
}

// `query(trial, block)` runs on device memory and on pinned host memory.
template <class Query> void try_query(const char *function, const Query &query) {
    for (Place place : {Place::Device, Place::Host}) {
        char name[100];
        snprintf(name, sizeof name, "%s %s", function, place_name(place));
        try_on_block(name, place, query);
    }
}

void observe_attributes(Trial &trial, const unsigned char *block, const void *pointer) {
    hipPointerAttribute_t attributes{};
    OBSERVE(trial, hipPointerGetAttributes(&attributes, pointer));
    OBSERVE(trial, memory_type(&attributes));
    OBSERVE(trial, attributes.device);
    OBSERVE(trial, attributes.isManaged);
    OBSERVE(trial, attributes.allocationFlags);
    OBSERVE(trial, relative(attributes.devicePointer, block));
    OBSERVE(trial, relative(attributes.hostPointer, block));
}

void ranges_and_attributes() {
    try_query("hipPointerGetAttributes", [](Trial &trial, unsigned char *block) {
        for (size_t offset : {BLOCK_SIZE - 1, AT, size_t(0)})
            observe_attributes(trial, block, block + offset);
        OBSERVE(trial, hipPointerGetAttributes(nullptr, block));
    });
    try_query("hipMemGetAddressRange", [](Trial &trial, unsigned char *block) {
        void *base = nullptr;
        size_t size = 0;
        EXPECT_HIP(trial, hipMemGetAddressRange(&base, &size, block + BLOCK_SIZE - 1));
        EXPECT_EQ(trial, base == block, true);
        EXPECT_EQ(trial, size, BLOCK_SIZE);
    });
    try_query("hipMemPtrGetInfo", [](Trial &trial, unsigned char *block) {
        size_t size = 0;
        EXPECT_HIP(trial, hipMemPtrGetInfo(block + AT, &size));
        EXPECT_EQ(trial, size, BLOCK_SIZE);
    });
    try_query("hipHostGetDevicePointer", [](Trial &trial, unsigned char *block) {
        void *device = nullptr;
        EXPECT_HIP(trial, hipHostGetDevicePointer(&device, block + AT, 0));
        EXPECT_EQ(trial, device == block + AT, true);
    });
    try_query("hipHostGetFlags", [](Trial &trial, unsigned char *block) {
        unsigned flags = 99;
        OBSERVE(trial, hipHostGetFlags(&flags, block));
        OBSERVE(trial, flags);
    });
}

void single_attributes() {
    try_query("hipPointerGetAttribute", [](Trial &trial, unsigned char *block) {
        for (int number = HIP_POINTER_ATTRIBUTE_CONTEXT;
             number <= HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE; number++) {
            void *value[2] = {};
            OBSERVE(trial, 1000 * number + hipPointerGetAttribute(value, hipPointer_attribute(number), block + AT));
            // No two allocations share an identifier.
            if (number != HIP_POINTER_ATTRIBUTE_BUFFER_ID)
                OBSERVE(trial, 1000 * number + relative(value[0], block));
        }
    });
    try_query("hipDrvPointerGetAttributes", [](Trial &trial, unsigned char *block) {
        hipPointer_attribute asked[] = {HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        HIP_POINTER_ATTRIBUTE_RANGE_SIZE,
                                        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE};
        void *start = nullptr;
        size_t size = 0, type = 0;
        void *answers[] = {&start, &size, &type};
        EXPECT_HIP(trial, hipDrvPointerGetAttributes(3, asked, answers, block + AT));
        EXPECT_EQ(trial, start == block, true);
        EXPECT_EQ(trial, size, BLOCK_SIZE);
        OBSERVE(trial, type);
    });
#if HIP_AT_LEAST(5, 7)
    try_query("hipPointerSetAttribute", [](Trial &trial, unsigned char *block) {
        const hipPointer_attribute attribute = HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS;
        for (unsigned value : {1, 0}) {
            unsigned answer = 0;
            EXPECT_HIP(trial, hipPointerSetAttribute(&value, attribute, block + AT));
            OBSERVE(trial, hipPointerGetAttribute(&answer, attribute, block));
            OBSERVE(trial, answer);
        }
    });
#endif
}

// A driver that has managed memory prefetches no other, and Debian's ROCr then fails an assertion.
bool prefetch_aborts() {
    int has_managed_memory = 0;
    CHECK_HIP(hipDeviceGetAttribute(&has_managed_memory, hipDeviceAttributeManagedMemory, 0));
    return has_managed_memory;
}

// These are meant for managed memory, but HIP looks the pointer up and checks its bounds.
void advice() {
    const hipMemoryAdvise read_mostly = hipMemAdviseSetReadMostly;
    try_query("hipMemAdvise", [&](Trial &trial, unsigned char *block) {
        OBSERVE(trial, hipMemAdvise(block, BLOCK_SIZE, read_mostly, 0));
        OBSERVE(trial, hipMemAdvise(block, BLOCK_SIZE + 1, read_mostly, 0));
    });
    try_query("hipMemPrefetchAsync", [](Trial &trial, unsigned char *block) {
        if (prefetch_aborts()) return;
        OBSERVE(trial, hipMemPrefetchAsync(block, BLOCK_SIZE, 0, side_stream()));
        OBSERVE(trial, hipMemPrefetchAsync(block, BLOCK_SIZE + 1, 0, side_stream()));
    });
    try_query("hipMemRangeGetAttribute", [](Trial &trial, unsigned char *block) {
        int value = -1;
        OBSERVE(trial, hipMemRangeGetAttribute(&value, sizeof value,
                                               hipMemRangeAttributeCoherencyMode, block, AT));
        OBSERVE(trial, value);
    });
    // HIP answers these two for a pinned block as for the device's memory.
    try_on_block("hipMemRangeGetAttributes", Place::Device, [](Trial &trial, unsigned char *block) {
        // HIP takes the first size for the number of answers too.
        int value = -1;
        void *answers[sizeof value] = {&value, &value, &value, &value};
        size_t size = sizeof value;
        hipMemRangeAttribute asked = hipMemRangeAttributeCoherencyMode;
        OBSERVE(trial, hipMemRangeGetAttributes(answers, &size, &asked, 1, block, AT));
        OBSERVE(trial, value);
    });
    try_on_block("hipStreamAttachMemAsync", Place::Device, [](Trial &trial, unsigned char *block) {
        for (size_t size : {BLOCK_SIZE, AT})
            OBSERVE(trial, hipStreamAttachMemAsync(side_stream(), block, size, hipMemAttachGlobal));
    });
#if HIP_AT_LEAST(7, 2)
    const hipMemLocation gpu{hipMemLocationTypeDevice, 0};
    try_query("hipMemAdvise_v2", [&](Trial &trial, unsigned char *block) {
        OBSERVE(trial, hipMemAdvise_v2(block, BLOCK_SIZE, read_mostly, gpu));
        OBSERVE(trial, hipMemAdvise_v2(block, BLOCK_SIZE + 1, read_mostly, gpu));
    });
    try_query("hipMemPrefetchAsync_v2", [&](Trial &trial, unsigned char *block) {
        if (prefetch_aborts()) return;
        OBSERVE(trial, hipMemPrefetchAsync_v2(block, BLOCK_SIZE, gpu, 0, side_stream()));
        OBSERVE(trial, hipMemPrefetchAsync_v2(block, BLOCK_SIZE + 1, gpu, 0, side_stream()));
    });
#endif
}

void exports() {
    try_on_block("hipIpcGetMemHandle", Place::Device, [](Trial &trial, unsigned char *block) {
        hipIpcMemHandle_t handle;
        EXPECT_HIP(trial, hipIpcGetMemHandle(&handle, block));
        OBSERVE(trial, hipIpcGetMemHandle(&handle, block + AT));
    });
    try_on_block("hipMemPoolExportPointer", Place::Device, [](Trial &trial, auto block) {
        hipMemPoolPtrExportData data;
        EXPECT_HIP(trial, hipMemPoolExportPointer(&data, block));
    });
#if HIP_AT_LEAST(7, 2)
    try_on_block("hipMemGetHandleForAddressRange", Place::Device, [](Trial &trial, auto block) {
        int file = -1;
        OBSERVE(trial, hipMemGetHandleForAddressRange(&file, block, BLOCK_SIZE,
                                                      hipMemRangeHandleTypeDmaBufFd, 0));
        OBSERVE(trial, close(file));
    });
#endif
}

// What a library concludes that frees a pointer by looking it up, as camp does.
enum class Verdict { Device, Pinned, Managed, Unregistered };

Verdict classify(const void *pointer) {
    hipPointerAttribute_t attributes{};
    const hipError_t status = hipPointerGetAttributes(&attributes, pointer);
    if (!HIP_AT_LEAST(6, 0) && status == hipErrorInvalidValue)
        return Verdict::Unregistered;
    CHECK_HIP(status);
    if (attributes.isManaged)
        return Verdict::Managed;
    if (memory_type(&attributes) == hipMemoryTypeDevice)
        return Verdict::Device;
    return memory_type(&attributes) == hipMemoryTypeHost ? Verdict::Pinned : Verdict::Unregistered;
}

// The shim's answer is the one that the loaded HIP gives when asked directly.
void check_is_hips_answer(const void *pointer) {
    const auto ask_hip = reinterpret_cast<hipError_t (*)(hipPointerAttribute_t *, const void *)>(
        unwrapped("hipPointerGetAttributes"));
    hipPointerAttribute_t ours{}, theirs{};
    const hipError_t status = hipPointerGetAttributes(&ours, pointer);
    CHECK_STATUS(ask_hip(&theirs, pointer), status);
    CHECK_BYTES(&ours, &theirs, sizeof ours);
}

void check_frees_by_looking_up(void *pointer, Verdict expected, bool is_openmps = false) {
    CHECK(pointer != nullptr);
    CHECK_EQ(classify(pointer), expected);
    // The shim answers for a pinned block itself.
    if (!is_openmps || expected != Verdict::Pinned)
        check_is_hips_answer(pointer);
    if (expected == Verdict::Unregistered)
        free(pointer);
    else
        CHECK_STATUS(expected == Verdict::Pinned ? hipHostFree(pointer) : hipFree(pointer),
                     is_openmps ? FREE_OF_OPENMPS : hipSuccess);
}

} // namespace

//@ without-shim[large]: fails
CASE(queries) {
    ranges_and_attributes();
    single_attributes();
    advice();
    exports();
}

//@ without-shim[large]: fails
//@ misuse
CASE(classification) {
    void *device = nullptr, *pinned = nullptr, *managed = nullptr;
    CHECK_HIP(hipMalloc(&device, BLOCK_SIZE));
    CHECK_HIP(hipHostMalloc(&pinned, BLOCK_SIZE, 0));
    CHECK_HIP(hipMallocManaged(&managed, BLOCK_SIZE, hipMemAttachGlobal));
    check_frees_by_looking_up(device, Verdict::Device);
    check_frees_by_looking_up(pinned, Verdict::Pinned);
    check_frees_by_looking_up(managed, Verdict::Managed);
    check_frees_by_looking_up(malloc(BLOCK_SIZE), Verdict::Unregistered);
    check_is_hips_answer(nullptr);

    check_frees_by_looking_up(omp_target_alloc(BLOCK_SIZE, 0), Verdict::Device, true);
    check_frees_by_looking_up(llvm_omp_target_alloc_host(BLOCK_SIZE, 0), Verdict::Pinned, true);
    // OpenMP takes the host's memory from malloc.
    check_frees_by_looking_up(omp_target_alloc(BLOCK_SIZE, omp_get_initial_device()),
                              Verdict::Unregistered);

    // The host's copy of a mapped array is not GPU memory.
    const Buffer mapped(BLOCK_SIZE, ORIGIN_MAP);
    CHECK_EQ(classify(mapped.data), Verdict::Device);
    CHECK_EQ(classify(mapped.host), Verdict::Unregistered);
}

// A record of a failed allocation would start at address 0, and take in the host's low addresses.
//@ env: OMPHIP_LOG=debug
//@ stderr: seen
//@ stderr-not: (0 bytes
//@ stderr-not: (140737488355328 bytes
//@ stderr-not: adopted
//@ misuse
CASE(empty_and_failed_allocations_register_nothing) {
    static char host[16];
    const Buffer real(BLOCK_SIZE, ORIGIN_TARGET_ALLOC);
    for (size_t size : {size_t(0), size_t(1) << 47}) {
        CHECK(omp_target_alloc(size, 0) == nullptr);
        CHECK_EQ(classify(host), Verdict::Unregistered);
        check_is_hips_answer(nullptr);
        CHECK_STATUS(hipMemset(nullptr, 0, 1), hipErrorInvalidValue);
        CHECK_STATUS(hipMemset(host, 1, sizeof host), hipErrorInvalidValue);
        CHECK_HIP(hipFree(nullptr));
        omp_target_free(nullptr, 0);
    }
    CHECK_FILLED(host, 0, sizeof host);
}
