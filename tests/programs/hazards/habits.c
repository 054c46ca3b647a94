/* A seeded random program that is right only by HIP's habits: it lacks the waits that HIP makes
 * needless, and counts on getting freed addresses back. It prints the data, the addresses and the
 * memory that it meets, for a scenario to compare with and without omphip. */
#include "steps.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The runner does not collect a case under this name. */
#define TRANSCRIPT CASE

#ifdef __clang__
void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *block, int device);

/* Above 16 KiB, HIP has completed a copy between OpenMP's memory and the host's when it returns. */
enum { COPIED = 20 * 1024, SLOTS = 4, STREAMS = 4, STEPS = 150 };

static unsigned seed;
static hipStream_t streams[STREAMS];
static unsigned char *hosts[2], *native;
static FILE *to_rank, *from_rank;

static struct slot {
    unsigned char *data;
    size_t size;
    int is_pinned;
} slots[SLOTS];

static int below(int limit) { return rand_r(&seed) % limit; }

static void allocate(struct slot *slot) {
    slot->data = slot->is_pinned ? llvm_omp_target_alloc_host(slot->size, 0) : omp_target_alloc(slot->size, 0);
    CHECK(slot->data != NULL);
}

static void release(struct slot *slot) {
    const uint64_t before = vram_in_use();
    (slot->is_pinned ? llvm_omp_target_free_host : omp_target_free)(slot->data, 0);
    printf("%d MiB freed\n", (int)((before - vram_in_use() + MIB) / (2 * MIB) * 2));
}

/* Streams of each kind, and all that either run sets up at its first use. */
static void set_up(void) {
    void *hip = dlopen("libamdhip64.so", RTLD_LAZY);
    hipError_t (*create_unseen)(hipStream_t *) = dlvsym(hip, "hipStreamCreate", "hip_4.2");
    streams[1] = new_stream();
    CHECK_HIP(create_unseen(&streams[2]));
    streams[3] = hipStreamPerThread;
    CHECK_HIP(hipHostMalloc((void **)&hosts[0], COPIED, 0));
    CHECK_HIP(hipMalloc((void **)&native, COPIED));
    unsigned char *block = omp_target_alloc(COPIED, 0);
    for (int i = 0; i < 2 * STREAMS; i++) {
        CHECK_HIP(hipMemcpyAsync(block, hosts[i % 2], COPIED, hipMemcpyHostToDevice, streams[i / 2]));
        CHECK_HIP(hipMemcpyAsync(hosts[i % 2], block, COPIED, hipMemcpyDeviceToHost, streams[i / 2]));
        CHECK_HIP(hipMemcpyAsync(native, block, COPIED, hipMemcpyDeviceToDevice, streams[i / 2]));
        CHECK_HIP(hipStreamSynchronize(streams[i / 2]));
    }
    omp_target_free(block, 0);
}

static void be_slow(hipStream_t stream, hipError_t status, void *nothing) {
    (void)stream, (void)status, (void)nothing;
    usleep(2000);
}

static void print_last_byte(const struct slot *slot) {
    unsigned char byte = 0;
    if (slot->is_pinned)
        byte = slot->data[COPIED - 1];
    else
        copy_from_device(&byte, slot->data + COPIED - 1, 1, 0);
    printf("holds %d\n", byte);
}

/* In and out again behind slow work, with no wait. */
static void copy_through(const struct slot *slot) {
    const hipStream_t stream = streams[below(STREAMS)];
    unsigned char *const host = hosts[below(2)];
    memset(host, 1 + below(200), COPIED);
    CHECK_HIP(hipStreamAddCallback(stream, be_slow, NULL, 0));
    CHECK_HIP(hipMemcpyAsync(slot->data, host, COPIED, hipMemcpyDefault, stream));
    memset(host, 0, COPIED);
    print_last_byte(slot);
    CHECK_HIP(hipStreamAddCallback(stream, be_slow, NULL, 0));
    CHECK_HIP(hipMemcpyAsync(host, slot->data, COPIED, hipMemcpyDefault, stream));
    printf("gave %d\n", host[COPIED - 1]);
}

/* Gives whether the block came back at its address. */
static int take_again(struct slot *slot) {
    const unsigned char *const address = slot->data;
    release(slot);
    allocate(slot);
    return slot->data == address;
}

/* The first time the block may move to a higher gap, which depends on the process's other mappings. */
static void print_whether_it_comes_back(struct slot *slot) {
    hipPointerAttribute_t attributes;
    take_again(slot);
    CHECK_HIP(hipPointerGetAttributes(&attributes, slot->data));
    printf("same address: %d\n", take_again(slot));
}

static hipGraphExec_t copy_in_a_graph(void *target) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK_HIP(hipStreamBeginCapture(streams[1], hipStreamCaptureModeGlobal));
    CHECK_HIP(hipMemcpyAsync(target, native, COPIED, hipMemcpyDefault, streams[1]));
    CHECK_HIP(hipStreamEndCapture(streams[1], &graph));
    CHECK_HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    CHECK_HIP(hipGraphDestroy(graph));
    return executable;
}

/* As programs do, it builds the graph again only if the block has moved. */
static void replay_on_the_next_blocks(struct slot *slot) {
    hipGraphExec_t executable = copy_in_a_graph(slot->data);
    for (int round = 0; round < 3; round++) {
        if (round > 0 && !take_again(slot)) {
            CHECK_HIP(hipGraphExecDestroy(executable));
            executable = copy_in_a_graph(slot->data);
        }
        CHECK_HIP(hipMemsetAsync(native, 1 + below(200), COPIED, streams[1]));
        CHECK_HIP(hipGraphLaunch(executable, streams[1]));
        CHECK_HIP(hipStreamSynchronize(streams[1]));
        print_last_byte(slot);
    }
    CHECK_HIP(hipGraphExecDestroy(executable));
}

/* The other rank asks for nearly all that this one does not hold. */
static void ask_the_other_rank(void) {
    size_t taken = 0;
    for (int i = 0; i < SLOTS; i++)
        taken += slots[i].data && !slots[i].is_pinned ? slots[i].size : 0;
    fprintf(to_rank, "%zu\n", 880 * MIB - taken);
    fflush(to_rank);
    printf("the other rank: %c\n", fgetc(from_rank));
}

TRANSCRIPT(other_rank) {
    for (size_t size; scanf("%zu", &size) == 1; fflush(stdout)) {
        void *const block = omp_target_alloc(size, 0);
        omp_target_free(block, 0);
        putchar(block ? 'y' : 'n');
    }
}

static void start_the_other_rank(void) {
    int in[2], out[2];
    posix_spawn_file_actions_t actions;
    CHECK(pipe(in) == 0 && pipe(out) == 0 && posix_spawn_file_actions_init(&actions) == 0);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, in[1]);
    char *arguments[] = {"/proc/self/exe", "other_rank", NULL};
    CHECK_EQ(posix_spawn(NULL, arguments[0], &actions, NULL, arguments, environ), 0);
    close(out[1]);
    to_rank = fdopen(in[1], "w"), from_rank = fdopen(out[0], "r");
}

TRANSCRIPT(habits) {
    seed = atoi(getenv("SEED"));
    start_the_other_rank();
    hosts[1] = malloc(COPIED);
    set_up();
    for (int step = 0; step < STEPS; step++) {
        struct slot *const slot = &slots[below(SLOTS)];
        const int action = slot->data ? below(40) : -1;
        printf("step %d, action %d\n", step, action);
        if (action < 0) {
            *slot = (struct slot){NULL, (100 + 20 * below(5)) * MIB, below(4) == 0};
            allocate(slot);
        } else if (action < 16) {
            copy_through(slot);
        } else if (action < 24) {
            release(slot);
            slot->data = NULL;
        } else if (action < 30) {
            print_whether_it_comes_back(slot);
        } else if (action < 34 && !slot->is_pinned) {
            replay_on_the_next_blocks(slot);
        } else if (action < 39) {
            ask_the_other_rank();
        } else {
            CHECK_HIP(hipDeviceReset());
            set_up();
        }
    }
    fclose(to_rank);
    CHECK_EQ(fgetc(from_rank), EOF);
}
#endif
