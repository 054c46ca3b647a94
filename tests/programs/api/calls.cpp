// The public API, through omphip.h and omphip.hpp, in a process with both runtimes.
//@ compilers: clang gcc
//@ shim: link
#include <harness.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <omphip.hpp>
#include <thread>
#include <type_traits>

#include "statuses.h"

#ifdef __clang__
extern "C" void *llvm_omp_target_alloc_host(size_t size, int device);
extern "C" void *llvm_omp_target_alloc_shared(size_t size, int device);
extern "C" void *llvm_omp_target_alloc_device(size_t size, int device);
constexpr bool is_llvm = true;
#else
#include <openacc.h>
constexpr bool is_llvm = false;
#endif

// Above what LLVM keeps for reuse, and what ROCr carves out of a shared block.
constexpr size_t large = 8 << 20;

static bool has_flag(const void *pointer, uint32_t flag) {
    return omphip::query_pointer(pointer).flags & flag;
}

static void check_unowned(const void *pointer) {
    omphip_pointer_info info, zero;
    std::memset(&info, 0xff, sizeof info);
    std::memset(&zero, 0, sizeof zero);
    zero.openmp_device = zero.hip_device = OMPHIP_NO_DEVICE;
    CHECK_OK(omphip_query_pointer(pointer, &info));
    CHECK_BYTES(&info, &zero, sizeof info);
}

static void check_block(void *base, size_t size, omphip_owner owner, omphip_kind kind) {
    for (size_t offset : {size_t{0}, size / 2, size - 1}) {
        const auto info = omphip::query_pointer(static_cast<char *>(base) + offset);
        CHECK_EQ(info.owner, owner);
        CHECK_EQ(info.kind, kind);
        CHECK_EQ(info.base, base);
        CHECK_EQ(info.size, size);
        CHECK_EQ(info.hip_device, kind == OMPHIP_KIND_DEVICE ? 0 : OMPHIP_NO_DEVICE);
        CHECK_EQ(info.openmp_device, info.hip_device);
    }
}

// HIP's own function, as a caller that passes by the wrappers has it.
static hipError_t unwrapped_address_range(void **base, size_t *size, void *pointer) {
    void *hip = dlopen("libamdhip64.so", RTLD_LAZY);
    void *function = dlsym(hip, "hipMemGetAddressRange");
    CHECK(hip && function);
    return reinterpret_cast<decltype(&hipMemGetAddressRange)>(function)(base, size, pointer);
}

static size_t vram_in_use() { return SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, SIMGPU_VRAM_IN_USE); }

// By half of its size, since a runtime takes a few pages for itself now and then.
static bool holds_a_large_block_more_than(size_t before) {
    return vram_in_use() > before + large / 2;
}

// Status and version are right before either runtime has been called.
CASE(is_active_at_once) {
    CHECK_OK(omphip_check_active());
    CHECK(omphip::active());
    const auto version = omphip::get_version();
    CHECK_EQ(version.major, OMPHIP_VERSION_MAJOR);
    CHECK_EQ(version.minor, OMPHIP_VERSION_MINOR);
    CHECK_EQ(version.patch, OMPHIP_VERSION_PATCH);
    CHECK_EQ(omphip::get_hip_device(0), 0);
    CHECK_EQ(omphip::get_openmp_device(0), 0);
}

//@ env: OMPHIP_ADOPT=off
//@ only: hip6.4
CASE(says_that_it_is_off) {
    void *block = omp_target_alloc(100, 0);
    omphip_pointer_info info;
    hipStream_t stream;
    CHECK_FAILS(omphip_check_active(), DISABLED, "OMPHIP_ADOPT=off");
    CHECK_FAILS(omphip_query_pointer(block, &info), DISABLED, "omphip_query_pointer: ");
    CHECK_FAILS(omphip_adopt(block), DISABLED, "omphip_adopt: ");
    CHECK_FAILS(omphip_free(block), DISABLED, "omphip_free: ");
    CHECK_FAILS(omphip_stream_create(0, &stream), DISABLED, "omphip_stream_create: ");
    omp_target_free(block, 0);
}

CASE(describes_and_adopts_every_origin) {
    for (auto origin : {ORIGIN_HIP_MALLOC, ORIGIN_TARGET_ALLOC, ORIGIN_INTERIOR, ORIGIN_MAP,
                        ORIGIN_GLOBAL}) {
        // Sizes differ, or LLVM would hand out again the block that has just been adopted.
        const Bytes content = pattern(1000 + 16 * origin);
        Buffer buffer(content, origin);
        const bool openmp = origin != ORIGIN_HIP_MALLOC;
        const auto owner = openmp ? OMPHIP_OWNER_OPENMP : OMPHIP_OWNER_HIP;
        const auto before = omphip::query_pointer(buffer.data);
        void *base = buffer.exact_bounds ? buffer.base : before.base;
        const size_t size = buffer.exact_bounds ? buffer.block_size : before.size;
        check_block(base, size, owner, OMPHIP_KIND_DEVICE);
        CHECK_EQ(has_flag(base, OMPHIP_FLAG_FREEABLE), origin <= ORIGIN_INTERIOR);
        CHECK(!has_flag(base, OMPHIP_FLAG_ADOPTED));

        omphip::adopt(buffer.data + 1);
        omphip::adopt(buffer.data);
        CHECK_EQ(has_flag(base, OMPHIP_FLAG_ADOPTED), openmp);
        check_block(base, size, owner, OMPHIP_KIND_DEVICE);

        void *hip_base = nullptr;
        size_t hip_size = 0;
        CHECK_HIP(unwrapped_address_range(&hip_base, &hip_size, buffer.data));
        CHECK_EQ(hip_base, base);
        CHECK_EQ(hip_size, size);
        CHECK_SAME(buffer.read(), content);
    }
}

CASE(describes_and_frees_hip_host_memory) {
    void *pinned, *managed;
    CHECK_HIP(hipHostMalloc(&pinned, 5000, 0));
    CHECK_HIP(hipMallocManaged(&managed, 8192, hipMemAttachGlobal));
    check_block(pinned, 5000, OMPHIP_OWNER_HIP, OMPHIP_KIND_PINNED);
    check_block(managed, 8192, OMPHIP_OWNER_HIP, OMPHIP_KIND_MANAGED);
    for (void *block : {pinned, managed}) {
        CHECK(has_flag(block, OMPHIP_FLAG_FREEABLE));
        omphip::free(block);
        check_unowned(block);
    }

    void *registered = std::aligned_alloc(4096, 8192);
    CHECK_HIP(hipHostRegister(registered, 8192, 0));
    check_block(registered, 8192, OMPHIP_OWNER_NONE, OMPHIP_KIND_PINNED);
    CHECK(!has_flag(registered, OMPHIP_FLAG_FREEABLE));
    CHECK_FAILS(omphip_free(registered), NOT_FREEABLE, "hipHostUnregister");
    CHECK_HIP(hipHostUnregister(registered));
    check_unowned(registered);
    std::free(registered);
}

CASE(owns_nothing_else_and_leaves_no_trace) {
    Bytes heap(100);
    int local = 0;
    void *freed = omp_target_alloc(large, 0), *parked = omp_target_alloc(large, 0);
    omphip::adopt(parked);
    omp_target_free(freed, 0);
    omp_target_free(parked, 0);

    errno = EDOM;
    void *wild = reinterpret_cast<void *>(0x1234), *top = reinterpret_cast<void *>(~size_t{0});
    for (void *pointer : {(void *)heap.data(), (void *)&local, freed, parked, wild, top}) {
        check_unowned(pointer);
        CHECK_STATUS(hipPeekAtLastError(), hipSuccess);
        CHECK_FAILS(omphip_adopt(pointer), UNKNOWN_POINTER, "omphip_adopt: 0x");
        CHECK_FAILS(omphip_free(pointer), UNKNOWN_POINTER, "omphip_free: 0x");
        CHECK_STATUS(hipPeekAtLastError(), hipSuccess);
    }
    check_unowned(nullptr);
    CHECK_OK(omphip_free(nullptr));
    CHECK_EQ(errno, EDOM);
}

// Not the default device, where that can be told from VRAM: GCC has VRAM on the first GPU alone.
//@ gpus: 2
//@ needs: simulator
CASE(frees_through_the_runtime_that_allocated) {
    constexpr int gpu = is_llvm ? 1 : 0;
    void *(*const allocators[])() = {
#ifdef __clang__
        [] { return llvm_omp_target_alloc_device(large, gpu); },
#else
        [] { return acc_malloc(large); },
#endif
        [] { return omp_target_alloc(large, gpu); },
        [] {
            void *block;
            CHECK_HIP(hipMalloc(&block, large));
            return block;
        },
    };
    // OpenACC refuses a device that OpenMP has started, so this must not start it.
    CHECK_HIP(hipSetDevice(omphip::get_hip_device(gpu)));
    for (auto allocate : allocators) {
        omphip::free(allocate());
        for (bool adopted : {false, true}) {
            const size_t before = vram_in_use();
            char *block = static_cast<char *>(allocate());
            if (adopted) omphip::adopt(block);
            CHECK_FAILS(omphip_free(block + 16), NOT_FREEABLE, "16 bytes into");
            CHECK(holds_a_large_block_more_than(before));
            omphip::free(block);
            CHECK(!holds_a_large_block_more_than(before));
            check_unowned(block);
        }
    }
}

#ifdef __clang__
//@ compilers: clang
//@ gpus: 2
CASE(describes_and_frees_openmp_host_memory) {
    for (auto allocate : {llvm_omp_target_alloc_host, llvm_omp_target_alloc_shared})
        for (int device = 0; device < omp_get_num_devices(); device++) {
            void *block = allocate(large, device);
            check_block(block, large, OMPHIP_OWNER_OPENMP, OMPHIP_KIND_PINNED);
            omphip::free(block);
            check_unowned(block);
        }
}
#endif

// LLVM keeps a small block for reuse, so only the program's own calls show that it is free.
//@ misuse
CASE(does_not_free_twice) {
    void *block = omp_target_alloc(100, 0);
    omphip::free(block);
    CHECK(!has_flag(block, OMPHIP_FLAG_FREEABLE));
    CHECK_NE(omphip_free(block), OMPHIP_STATUS_SUCCESS);
    void *first = omp_target_alloc(100, 0), *second = omp_target_alloc(100, 0);
    CHECK_NE(first, second);
    omp_target_free(first, 0);
    omp_target_free(second, 0);
}

CASE(does_not_free_what_a_construct_allocated) {
    for (auto origin : {ORIGIN_MAP, ORIGIN_GLOBAL}) {
        Buffer buffer(pattern(1000), origin);
        CHECK_FAILS(omphip_free(omphip::query_pointer(buffer.data).base), NOT_FREEABLE,
                    origin == ORIGIN_MAP ? "map" : "declare target");
        CHECK_SAME(buffer.read(), pattern(1000));
    }
}

//@ needs: simulator
//@ env: OMPHIP_PARK_LIMIT=1G
CASE(releases_parked_memory) {
    void *block = omp_target_alloc(large, 0);
    omphip::adopt(block);
    const size_t without_it = vram_in_use() - large;
    omp_target_free(block, 0);
    CHECK(holds_a_large_block_more_than(without_it));
    CHECK_EQ(omphip::release_parked(), large);
    CHECK(!holds_a_large_block_more_than(without_it));
    CHECK_EQ(omphip::release_parked(), 0);
    CHECK_OK(omphip_release_parked(nullptr));
}

//@ gpus: 3
//@ needs: simulator
//@ env: HIP_VISIBLE_DEVICES=2,0
CASE(translates_device_numbers) {
    CHECK_HIP(hipSetDevice(1));
    CHECK_EQ(omphip::get_openmp_device(0), 2);
    CHECK_EQ(omphip::get_openmp_device(1), 0);
    CHECK_EQ(omphip::get_hip_device(2), 0);
    CHECK_EQ(omphip::get_hip_device(0), 1);

    int device = 77;
    CHECK_FAILS(omphip_get_hip_device(1, &device), NO_DEVICE, "HIP_VISIBLE_DEVICES");
    CHECK_FAILS(omphip_get_hip_device(omp_get_initial_device(), &device), NO_DEVICE, "3 devices");
    CHECK_FAILS(omphip_get_hip_device(-5, &device), NO_DEVICE, "-5");
    CHECK_FAILS(omphip_get_openmp_device(2, &device), NO_DEVICE, "HIP device 2");
    CHECK_FAILS(omphip_get_openmp_device(-1, &device), NO_DEVICE, "HIP device -1");
    CHECK_EQ(device, 77);
    CHECK_STATUS(hipPeekAtLastError(), hipSuccess);

    for (auto origin : {ORIGIN_TARGET_ALLOC, ORIGIN_MAP}) {
        Buffer seen(100, origin, 0), hidden(100, origin, 1);
        CHECK_EQ(omphip::query_pointer(seen.data).openmp_device, 0);
        CHECK_EQ(omphip::query_pointer(seen.data).hip_device, 1);
        if (!is_llvm) {
            // ROCr offers GCC only host memory for the GPUs after the first.
            CHECK_EQ(omphip::query_pointer(hidden.data).kind, OMPHIP_KIND_PINNED);
            continue;
        }
        CHECK_EQ(omphip::query_pointer(hidden.data).openmp_device, 1);
        CHECK_EQ(omphip::query_pointer(hidden.data).hip_device, OMPHIP_NO_DEVICE);
        CHECK_FAILS(omphip_adopt(hidden.data), NO_DEVICE, "HIP_VISIBLE_DEVICES");
    }
    void *native;
    CHECK_HIP(hipMalloc(&native, 100));
    CHECK_EQ(omphip::query_pointer(native).hip_device, 1);
    CHECK_EQ(omphip::query_pointer(native).openmp_device, 0);
    CHECK_HIP(hipGetDevice(&device));
    CHECK_EQ(device, 1);
}

// libgomp leaves out the first GPU, and ROCr gives it host memory for the second.
//@ only: gcc hip6.4
//@ gpus: 2
//@ needs: simulator
//@ env: HSA_OVERRIDE_GFX_VERSION_1=10.1.0
CASE(guesses_no_number_when_libgomp_skips_a_gpu) {
    int device = 77;
    CHECK_EQ(omp_get_num_devices(), 1);
    CHECK_EQ(omphip_get_hip_device(0, &device), OMPHIP_STATUS_NO_DEVICE);
    CHECK_EQ(device, 77);
}

//@ only: hip6.4
CASE(reports_failures_by_thread_and_by_exception) {
    CHECK_FAILS(omphip_adopt(nullptr), INVALID_ARGUMENT, "`pointer` is null");
    std::thread([] {
        CHECK_TEXT(omphip_last_message(), "");
        try {
            omphip::stream stream(99);
            FAIL("device 99 has a stream");
        } catch (const omphip::error &error) {
            CHECK_EQ(error.status(), OMPHIP_STATUS_NO_DEVICE);
            CHECK(std::strstr(error.what(), "omphip_stream_create: "));
        }
    }).join();
    CHECK_OK(omphip_check_active());
    CHECK_TEXT(omphip_last_message(), "omphip_adopt: `pointer` is null");
}

static_assert(!std::is_copy_constructible_v<omphip::stream>);
static_assert(std::is_convertible_v<omphip::stream &, hipStream_t>);
static_assert(!std::is_convertible_v<omphip::stream, hipStream_t>);

CASE(a_stream_is_destroyed_once_and_only_by_its_maker) {
    omphip::stream first(0), second(0);
    const hipStream_t kept = first, replaced = second;
    second = std::move(first);
    CHECK_EQ(first.get(), nullptr);
    CHECK_EQ(second.get(), kept);
    CHECK_FAILS(omphip_stream_destroy(replaced), INVALID_ARGUMENT, "omphip_stream_create");
    second.close();
    CHECK_FAILS(omphip_stream_destroy(kept), INVALID_ARGUMENT, "omphip_stream_create");

    hipStream_t foreign;
    CHECK_HIP(hipStreamCreate(&foreign));
    CHECK_FAILS(omphip_stream_destroy(foreign), INVALID_ARGUMENT, "omphip_stream_create");
    CHECK_HIP(hipStreamDestroy(foreign));
}
