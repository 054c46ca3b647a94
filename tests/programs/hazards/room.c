/* Freed memory never makes an allocation fail or hang, and never shows through a freed pointer. */
//@ vram-mib: 512
//@ origins: target_alloc
//@ only: clang|target_alloc
/* On so small a GPU, HIP would refuse an allocation of most of it. */
//@ env: GPU_SINGLE_ALLOC_PERCENT=100
#include "hold.h"
#include "steps.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEDIUM (12 * MIB)
#define LARGE (40 * MIB)

static struct buffer used(size_t size) {
    const struct buffer buffer = new_buffer(size);
    use(&buffer, 1);
    return buffer;
}

/* `hipFree` would wait for the held stream, so the control gives its memory up beforehand. */
static void free_behind_a_held_stream(struct buffer *buffer, hipStream_t stream) {
    if (buffer->origin == ORIGIN_HIP_MALLOC)
        buffer_free(buffer);
    hold_stream(stream);
    if (buffer->origin != ORIGIN_HIP_MALLOC)
        buffer_free(buffer);
}

/* Takes all the VRAM but for less than 4 MiB. It is never given back. */
static void fill_vram(void) {
    void *block;
    for (size_t size = 256 * MIB; size >= 4 * MIB; size /= 2)
        while (hipMalloc(&block, size) == hipSuccess) {}
    (void)hipGetLastError();
}

/* A block that is freed on a full GPU, whose stream waits for what the host does next. */
static void free_on_a_full_and_busy_gpu(void) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    hold_stream(stream);
    end_hold();
    struct buffer block = used(LARGE);
    fill_vram();
    free_behind_a_held_stream(&block, stream);
}

static void *allocate_half(void *is_openmps) {
    void *block = NULL;
    if (is_openmps)
        block = omp_target_alloc(LARGE / 2 - 2 * MIB, 0);
    else
        CHECK_HIP(hipMalloc(&block, LARGE / 2 - 2 * MIB));
    CHECK(block != NULL);
    return block;
}

//@ variant: no_parking
//@ variant: parking OMPHIP_PARK_LIMIT=64M
//@ only: target_alloc|no_parking
//@ misuse
CASE(two_threads_get_freed_memory_while_a_stream_is_held) {
    free_on_a_full_and_busy_gpu();
    const pthread_t threads[] = {start_thread(allocate_half, "yes"), start_thread(allocate_half, NULL)};
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    CHECK(is_held());
    end_hold();
    CHECK_HIP(hipDeviceSynchronize());
}

/* One thread's allocation fails while the other's has the parked block on its way back to ROCr. */
//@ env: OMPHIP_PARK_LIMIT=64M
//@ misuse
CASE(two_threads_that_run_out_together_both_get_the_parked_memory) {
    free_on_a_full_and_busy_gpu();
    end_hold();
    for (int round = 0; round < 100; round++) {
        const pthread_t threads[] = {start_thread(allocate_half, "yes"), start_thread(allocate_half, NULL)};
        void *openmps, *hips;
        CHECK(pthread_join(threads[0], &openmps) == 0 && pthread_join(threads[1], &hips) == 0);
        omp_target_free(openmps, 0);
        CHECK_HIP(hipFree(hips));
        struct buffer block = used(LARGE);
        buffer_free(&block);
    }
}

/* Like HIP's own allocations, this passes no wrapper. HIP 5.2 keeps its own count of free memory. */
//@ only: hip>=5.7
CASE(an_allocation_that_passes_no_wrapper_gets_freed_memory) {
    free_on_a_full_and_busy_gpu();
    void *hip = dlopen("libamdhip64.so", RTLD_LAZY), *block = NULL;
    hipError_t (*allocate)(void **, size_t) = dlvsym(hip, "hipMalloc", "hip_4.2");
    CHECK_HIP(allocate(&block, LARGE - 4 * MIB));
    end_hold();
    const struct buffer buffer = {.data = block, .size = TOUCHED, .origin = ORIGIN_HIP_MALLOC};
    CHECK_HIP(hipMemset(block, 9, TOUCHED));
    check_holds(&buffer, 9);
    CHECK_HIP(hipDeviceSynchronize());
}

static void *wait_in_hip(void *stream) {
    void *native = NULL;
    const char *way = getenv("WAY");
    CHECK_HIP(hipMalloc(&native, TOUCHED));
    CHECK_HIP(way[0] == 's' ? hipStreamSynchronize(stream) : way[0] == 'd' ? hipDeviceSynchronize() : hipFree(native));
    return NULL;
}

/* HIP can wait under the stream's lock, which a query of that stream needs too. */
//@ origins: none
//@ only: clang
//@ variant: stream WAY=stream
//@ variant: device WAY=device
//@ variant: free WAY=free
CASE(a_free_returns_while_another_thread_waits_in_hip) {
    enum { FREES = 10 };
    warm_up(0);
    const hipStream_t stream = new_stream();
    struct buffer blocks[FREES];
    for (int i = 0; i < FREES; i++)
        blocks[i] = used_block(20 * MIB);
    hold_stream(stream);
    const uint64_t with_blocks = vram_in_use();
    const pthread_t waiter = start_thread(wait_in_hip, stream);
    for (int i = 0; i < FREES; i++) {
        usleep(5000);
        buffer_free(&blocks[i]);
    }
    /* HIP 5.2 locks its list of streams while it waits for the device. */
    if (HIP_AT_LEAST(5, 5))
        CHECK_LE(vram_in_use(), with_blocks - FREES * 18 * MIB);
    SIMULATOR(simgpu_release_kernels)(0);
    join_thread(waiter);
    end_hold();
    while (vram_in_use() > with_blocks - FREES * 18 * MIB)
        usleep(1000);
}

//@ variant: no_parking
//@ variant: parking OMPHIP_PARK_LIMIT=64M
//@ only: target_alloc|no_parking
CASE(a_hopeless_allocation_does_not_wait) {
    warm_up(0);
    struct buffer block = used(UNCACHED);
    free_behind_a_held_stream(&block, new_stream());
    void *huge = NULL;
    CHECK_STATUS(hipMalloc(&huge, MIB * MIB), hipErrorOutOfMemory);
    /* ROCr 5.2 cannot say how much is free. */
    if (HIP_AT_LEAST(5, 7))
        CHECK_STATUS(hipMalloc(&huge, 511 * MIB), hipErrorOutOfMemory);
    end_hold();
}

//@ variant: no_parking
//@ variant: parking OMPHIP_PARK_LIMIT=64M
//@ only: target_alloc|no_parking
CASE(what_is_called_free_can_be_had) {
    warm_up(0);
    struct buffer blocks[] = {used(MEDIUM / 2), used(MIB), used(MIB + 1), used(UNCACHED)};
    for (size_t i = 0; i < COUNT(blocks); i++)
        buffer_free(&blocks[i]);
    size_t free = 0, total = 0;
    void *all = NULL;
    CHECK_HIP(hipMemGetInfo(&free, &total));
    /* HIP 5.2 does not know of the memory that OpenMP's runtime keeps for itself. */
    CHECK_HIP(hipMalloc(&all, free - (HIP_AT_LEAST(5, 7) ? 4 : 64) * MIB));
}

/* Each freed block is the last of its 2 MiB piece. */
CASE(small_blocks_leave_no_piece_held) {
    enum { PIECES = 40 };
    warm_up(0);
    const uint64_t before = vram_in_use();
    struct buffer small[PIECES], fillers[PIECES];
    for (int i = 0; i < PIECES; i++) {
        fillers[i] = new_buffer(2 * MIB - 3 * UNCACHED);
        small[i] = new_buffer(3 * UNCACHED);
    }
    for (int i = 0; i < PIECES; i++) {
        check_record(&small[i]);
        buffer_free(&fillers[i]);
    }
    for (int i = 0; i < PIECES; i++)
        buffer_free(&small[i]);
    /* ROCr keeps some of the pieces that are empty. */
    CHECK_LE(vram_in_use(), before + PIECES * 2 * MIB * 3 / 4);
}

/* A program that only copies makes no call that waits for a whole stream. */
CASE(frees_after_blocking_copies_free) {
    warm_up(0);
    const uint64_t before = vram_in_use();
    for (size_t i = 0; i < 6; i++) {
        struct buffer block = new_buffer(LARGE + i * 4096);
        CHECK_HIP(hipMemcpy(block.data, &i, sizeof i, hipMemcpyHostToDevice));
        buffer_free(&block);
        CHECK_LE(vram_in_use(), before + LARGE / 2);
    }
}

CASE(a_pending_not_ready_stays_and_delays_no_release) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    struct buffer blocks[] = {used(LARGE), used(LARGE)};
    hold_stream(stream);
    const uint64_t with_blocks = vram_in_use();
    CHECK_STATUS(hipStreamQuery(stream), hipErrorNotReady);
    const hipError_t pending = hipPeekAtLastError();
    if (blocks[0].origin != ORIGIN_HIP_MALLOC)
        buffer_free(&blocks[0]);
    CHECK_STATUS(hipPeekAtLastError(), pending);
    end_hold();
    if (blocks[0].origin == ORIGIN_HIP_MALLOC)
        buffer_free(&blocks[0]);
    CHECK_LE(vram_in_use(), with_blocks - LARGE + MIB);
    buffer_free(&blocks[1]);
}

static void free_in_callback(hipStream_t stream, hipError_t status, void *block) {
    (void)stream, (void)status;
    omp_target_free(block, 0);
}

//@ origins: none
//@ only: clang
CASE(a_callback_frees) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    const struct buffer block = used_block(LARGE);
    const uint64_t with_block = vram_in_use();
    CHECK_HIP(hipStreamAddCallback(stream, free_in_callback, block.data, 0));
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_LE(vram_in_use(), with_block - LARGE / 2);
}

static void *free_and_exit(void *block) {
    omp_target_free(block, 0);
    exit(0);
}

/* HIP 6.3 and 6.4 crash in `exit` on a thread that has called them. */
//@ origins: none
//@ only: clang
CASE(a_thread_that_never_called_hip_frees_and_exits) {
    join_thread(start_thread(free_and_exit, used_block(LARGE).data));
    FAIL("the process went on after exit");
}

/* The control is a block that HIP never met, and so one that has really been freed. */
//@ origins: none
//@ variant: idle
//@ variant: busy BUSY=1
//@ variant: parked BUSY=1 OMPHIP_PARK_LIMIT=64M
//@ only: clang
//@ misuse
CASE(calls_on_a_freed_block_are_refused) {
    warm_up(0);
    const hipStream_t stream = new_stream();
    struct buffer blocks[] = {buffer_allocate(MEDIUM, ORIGIN_TARGET_ALLOC, 0), used_block(MEDIUM)};
    unsigned char *const freed[] = {blocks[0].data, blocks[1].data + 8};
    if (getenv("BUSY"))
        hold_stream(stream);
    int results[2][6];
    for (int i = 0; i < 2; i++) {
        buffer_free(&blocks[i]);
        hipPointerAttribute_t attributes = {0};
        hipIpcMemHandle_t handle;
        void *base = NULL;
        size_t size = 0;
        results[i][0] = hipFree(freed[i]);
        results[i][1] = hipMemset(freed[i], 0, TOUCHED);
        results[i][2] = hipPointerGetAttributes(&attributes, freed[i]);
        results[i][3] = memory_type(&attributes);
        results[i][4] = hipMemGetAddressRange(&base, &size, freed[i]);
        results[i][5] = hipIpcGetMemHandle(&handle, freed[i]);
    }
    CHECK_STATUS(results[0][1], hipErrorInvalidValue);
    for (size_t call = 0; call < COUNT(results[0]); call++)
        CHECK_EQ(results[1][call], results[0][call]);
    if (getenv("BUSY"))
        end_hold();
}

#ifdef __clang__
void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *block, int device);

//@ origins: none
//@ gpus: 2
//@ only: clang
CASE(a_pinned_block_of_the_same_size_reports_its_own_device) {
    for (int device = 0; device < 2; device++) {
        hipPointerAttribute_t attributes;
        CHECK_HIP(hipSetDevice(device));
        void *block = llvm_omp_target_alloc_host(UNCACHED, device);
        CHECK_HIP(hipPointerGetAttributes(&attributes, block));
        CHECK_EQ(attributes.device, device);
        llvm_omp_target_free_host(block, device);
    }
}
#endif

/* The other rank, which is this case again, needs what this one has freed. */
//@ shared-vram
//@ only: hip>=5.7
CASE(another_rank_gets_freed_memory) {
    warm_up(0);
    int to_other[2], from_other[2];
    char byte = 0;
    if (getenv("IS_THE_OTHER_RANK")) {
        void *block = NULL;
        CHECK(write(STDOUT_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
        CHECK_HIP(hipMalloc(&block, MEDIUM - 2 * MIB));
        return;
    }
    CHECK(pipe(to_other) == 0 && pipe(from_other) == 0 && setenv("IS_THE_OTHER_RANK", "1", 1) == 0);
    const pid_t other = fork();
    if (other == 0) {
        dup2(to_other[0], STDIN_FILENO), dup2(from_other[1], STDOUT_FILENO);
        execl("/proc/self/exe", "other", "another_rank_gets_freed_memory", NULL);
        _exit(1);
    }
    close(from_other[1]);
    CHECK_EQ(read(from_other[0], &byte, 1), 1);
    struct buffer block = used(MEDIUM);
    fill_vram();
    buffer_free(&block);
    int status = -1;
    CHECK(write(to_other[1], &byte, 1) == 1 && waitpid(other, &status, 0) == other);
    CHECK_EQ(status, 0);
}

/* The block's record goes, and the new one meets HIP only in the graph. */
//@ origins: none
//@ only: clang hip>=5.7
CASE(a_graph_replays_on_a_released_block_that_came_back) {
    const hipStream_t stream = new_stream();
    unsigned char *input = NULL, *built_for = NULL;
    hipGraphExec_t executable = NULL;
    int replays = 0;
    CHECK_HIP(hipHostMalloc((void **)&input, TOUCHED, 0));
    for (int step = 1; step <= 6; step++) {
        struct buffer block = buffer_allocate(LARGE, ORIGIN_TARGET_ALLOC, 0);
        store(&block, 0);
        __builtin_memset(input, step, TOUCHED);
        replays += block.data == built_for;
        if (block.data != built_for) {
            hipGraph_t graph;
            CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
            CHECK_HIP(hipMemcpyAsync(built_for = block.data, input, TOUCHED, hipMemcpyHostToDevice, stream));
            CHECK_HIP(hipStreamEndCapture(stream, &graph));
            CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
        }
        CHECK_HIP(hipGraphLaunch(executable, stream));
        CHECK_HIP(hipStreamSynchronize(stream));
        check_holds(&block, step);
        buffer_free(&block);
    }
    CHECK(replays > 0);
}
