/* A free really frees: at once, whatever the program's streams are doing, and with no further call.
 * Each case also passes without omphip, where HIP lets it. */
//@ vram-mib: 512
//@ bars: large
//@ only: clang
#include "hold.h"
#include "steps.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#define BLOCK (64 * MIB)

static struct buffer unused_block(size_t size) {
    return buffer_allocate(size, ORIGIN_TARGET_ALLOC, 0);
}

/* The block is gone when the free returns, and the next of its size gets its address. */
static void check_frees_at_once(struct buffer *block) {
    const uint64_t with_block = vram_in_use();
    const unsigned char *const address = block->data;
    const size_t size = block->size;
    buffer_free(block);
    CHECK_LE(vram_in_use(), with_block - size * 3 / 4);
    *block = unused_block(size);
    CHECK_EQ(block->data, address);
}

/* The first release makes a thread and a queue, whose memory could take the freed addresses. */
static void release_one(void) {
    struct buffer block = unused_block(UNCACHED);
    CHECK_HIP(hipMemset(block.data, 1, TOUCHED));
    buffer_free(&block);
}

/* HIP lets go of a command's memory only at some kinds of wait. */
//@ only: hip>=5.7
//@ without-shim: passes
CASE(after_any_kind_of_wait_and_beside_a_held_stream) {
    warm_up(0);
    release_one();
    const hipStream_t streams[] = {new_stream(), hipStreamPerThread};
    struct buffer block = unused_block(BLOCK), native = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, 0);
    hipEvent_t event;
    CHECK_HIP(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    for (int way = 0; way < 8; way++) {
        const hipStream_t stream = streams[way / 4];
        CHECK_HIP(hipMemcpyAsync(native.data, block.data, TOUCHED, hipMemcpyDeviceToDevice, stream));
        CHECK_HIP(hipEventRecord(event, stream));
        if (way % 4 == 0)
            CHECK_HIP(hipStreamSynchronize(stream));
        else if (way % 4 == 1)
            CHECK_HIP(hipEventSynchronize(event));
        while (way % 4 == 2 && hipEventQuery(event) != hipSuccess) {}
        while (way % 4 == 3 && hipStreamQuery(stream) != hipSuccess) {}
        hold_stream(streams[1 - way / 4]);
        check_frees_at_once(&block);
        end_hold();
    }
    buffer_free(&block);
}

/* HIP's late free of the old block must not take the new one with it. */
//@ only: hip>=5.7
CASE(a_block_that_a_texture_still_names) {
    warm_up(0);
    release_one();
    struct buffer block = unused_block(BLOCK);
    const enum origin next[] = {ORIGIN_TARGET_ALLOC, ORIGIN_HIP_MALLOC};
    for (size_t i = 0; i < COUNT(next); i++) {
        hipResourceDesc resource = {.resType = hipResourceTypeLinear};
        resource.res.linear.devPtr = block.data;
        resource.res.linear.sizeInBytes = TOUCHED;
        resource.res.linear.desc = (hipChannelFormatDesc){32, 0, 0, 0, hipChannelFormatKindUnsigned};
        hipTextureObject_t texture;
        CHECK_HIP(hipCreateTextureObject(&texture, &resource, &(hipTextureDesc){0}, NULL));
        check_frees_at_once(&block);
        buffer_free(&block);
        block = buffer_allocate(BLOCK, next[i], 0);
        use(&block, 1);
        CHECK_HIP(hipDestroyTextureObject(texture));
        use(&block, 2);
    }
    const uint64_t with_block = vram_in_use();
    buffer_free(&block);
    CHECK_LE(vram_in_use(), with_block - BLOCK / 2);
}

/* From 6.4, HIP drops no record while a blocking stream is being captured. */
CASE(during_a_capture_the_memory_goes_when_that_ends) {
    hipStream_t stream;
    hipGraph_t graph;
    CHECK_HIP(hipStreamCreate(&stream));
    struct buffer block = unused_block(BLOCK);
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    check_record(&block);
    const uint64_t with_block = vram_in_use();
    for (int round = 0; round < 10; round++) {
        buffer_free(&block);
        block = unused_block(BLOCK);
        CHECK_HIP(hipMemsetAsync(block.data, 1, TOUCHED, stream));
    }
    buffer_free(&block);
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    CHECK_LE(vram_in_use(), with_block - BLOCK / 2);
}

/* HIP has four hardware queues for each priority, so one of these streams shares omphip's. */
CASE(behind_a_shared_queue_the_memory_follows_by_itself) {
    enum { STREAMS = 8 };
    warm_up(0);
    struct buffer native = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, 0);
    struct buffer blocks[] = {used_block(BLOCK), used_block(BLOCK)};
    hipStream_t streams[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        CHECK_HIP(hipStreamCreateWithPriority(&streams[i], hipStreamNonBlocking, 1));
        CHECK_HIP(hipMemsetAsync(native.data + 8 * i, 0, 8, streams[i]));
    }
    CHECK_HIP(hipDeviceSynchronize());
    SIMULATOR(simgpu_hold_kernels)(0, SIMGPU_ALL_KERNELS);
    for (int i = 0; i < STREAMS; i++)
        CHECK_HIP(hipMemsetAsync(native.data + 8 * i, 0, 8, streams[i]));
    const uint64_t with_blocks = vram_in_use();
    for (size_t i = 0; i < COUNT(blocks); i++)
        buffer_free(&blocks[i]);

    /* The pool would hand out the block that is on its way out. */
    struct buffer next = unused_block(UNCACHED);
    check_record(&next);
    SIMULATOR(simgpu_release_kernels)(0);
    while (vram_in_use() > with_blocks - BLOCK * 3 / 2)
        usleep(1000);
    use(&next, 3);
    buffer_free(&next);
}

static void *destroy_streams(void *is_over) {
    while (!__atomic_load_n((int *)is_over, __ATOMIC_RELAXED))
        CHECK_HIP(hipStreamDestroy(new_stream()));
    return NULL;
}

/* HIP 5.2 spins for ever if a stream is destroyed while any pool holds a freed allocation. */
//@ timeout: 20
CASE(beside_a_thread_that_destroys_streams) {
    warm_up(0);
    int is_over = 0;
    const pthread_t thread = start_thread(destroy_streams, &is_over);
    for (int round = 0; round < 100; round++) {
        struct buffer block = unused_block(UNCACHED);
        use(&block, round);
        buffer_free(&block);
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    join_thread(thread);
}

static int count_threads(void) {
    DIR *const folder = opendir("/proc/self/task");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static uint64_t count_of(enum simgpu_counter counter) {
    return SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, counter);
}

/* The simulator has a thread for each queue. */
CASE(releases_take_one_thread_one_queue_and_a_packet_each) {
    enum { BLOCKS = 20 };
    warm_up(0);
    struct buffer blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = used_block(UNCACHED);
    const int threads = count_threads();
    const uint64_t queues = count_of(SIMGPU_QUEUES_CREATED);
    buffer_free(&blocks[0]);
    const uint64_t packets = count_of(SIMGPU_BARRIERS) + count_of(SIMGPU_DISPATCHES);
    for (int i = 1; i < BLOCKS; i++)
        buffer_free(&blocks[i]);
    CHECK_LE(count_of(SIMGPU_BARRIERS) + count_of(SIMGPU_DISPATCHES), packets + BLOCKS - 1);
    CHECK_LE(count_of(SIMGPU_QUEUES_CREATED), queues + 1);
    CHECK_LE(count_threads(), threads + 1 + (on_simulator() ? 1 : 0));
}

static void free_block(void *block) { omp_target_free(block, 0); }

static void *use_and_end(void *key) {
    CHECK_EQ(pthread_setspecific(*(pthread_key_t *)key, used_block(BLOCK).data), 0);
    return NULL;
}

/* HIP's own data for the thread is gone by then. */
CASE(in_the_destructor_of_a_thread) {
    warm_up(0);
    pthread_key_t key;
    CHECK_EQ(pthread_key_create(&key, free_block), 0);
    const uint64_t before = vram_in_use();
    join_thread(start_thread(use_and_end, &key));
    CHECK_LE(vram_in_use(), before + BLOCK / 2);
}

/* The first use has no stream of its own, and must not make one stream wait for another. */
CASE(a_first_query_orders_no_streams) {
    warm_up(0);
    struct buffer block = unused_block(UNCACHED), native = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, 0);
    hipStream_t streams[2];
    for (size_t i = 0; i < COUNT(streams); i++)
        CHECK_HIP(hipStreamCreate(&streams[i]));
    hold_stream(streams[0]);
    check_record(&block);
    CHECK_HIP(hipMemsetAsync(native.data, 1, TOUCHED, streams[1]));
    CHECK_HIP(hipStreamSynchronize(streams[1]));
    end_hold();
    buffer_free(&block);
}

/* OpenMP's memory stays OpenMP's, but the call waits as it does on any other. */
//@ without-shim: passes
//@ misuse
CASE(hip_free_waits_for_the_device_or_is_refused) {
    struct buffer block = unused_block(UNCACHED);
    store(&block, 5);
    hold_stream(new_stream());
    release_when_waited_for();
    CHECK_STATUS(hipFree(block.data), FREE_OF_OPENMPS);
    CHECK(!is_held() || !HIP_AT_LEAST(5, 5));
    end_hold();
    check_holds(&block, 5);
    buffer_free(&block);
}

#ifdef __clang__
void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *block, int device);

//@ only: hip>=5.7
//@ without-shim: passes
CASE(pinned_memory_beside_a_held_stream) {
    warm_up(0);
    release_one();
    hold_stream(new_stream());
    void *first = NULL;
    for (size_t round = 0; round < 4; round++) {
        void *const block = llvm_omp_target_alloc_host(BLOCK - round * 4096, 0);
        hipPointerAttribute_t attributes;
        CHECK_HIP(hipPointerGetAttributes(&attributes, block));
        first = first ? first : block;
        CHECK_NEAR((uintptr_t)block, (uintptr_t)first, BLOCK / 2);
        llvm_omp_target_free_host(block, 0);
    }
    end_hold();
}
#endif
