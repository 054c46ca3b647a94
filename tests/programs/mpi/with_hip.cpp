// GPU-aware MPI in a program that also calls HIP. Starting a job is costly, so one job tries many
// histories of a buffer. Each MPI of the older stack gets one compiler here, and the other one in
// without_hip.cpp.
//@ compilers: clang gcc
//@ only: hip6.4|clang|mpich
//@ only: hip6.4|gcc|openmpi
//@ only: hip5.7|hip6.4
//@ needs: mpi openmpi simulator
//@ source: ucx_witness.c
//@ variant: mpich MPI=mpich
//@ variant: openmpi MPI=openmpi
//@ flags[mpich]: ${MPI_CFLAGS}
//@ flags[openmpi]: ${OPENMPI_CFLAGS}
//@ link[mpich]: -rdynamic ${MPI_LIBS}
//@ link[openmpi]: -rdynamic ${OPENMPI_LIBS}
//@ launcher: tests/programs/mpi/two-ranks
//@ env: STACK_NETWORK=loopback
//@ bars: small large
//@ gpus[clang large]: 2
//@ stdout: rank 0 passed
//@ stdout: rank 1 passed
#include "traffic.h"

#include <harness.h>

#include <deque>

static constexpr origin ORIGINS[] = {ORIGIN_HIP_MALLOC, ORIGIN_TARGET_ALLOC, ORIGIN_MAP};

static Memory memory_of(const Buffer &buffer) {
    return {origin_name(buffer.origin), buffer.data, buffer.device};
}

// HIP's first call on OpenMP's memory is when omphip gives HIP a record of the block.
static void touch_with_hip(const Buffer &buffer) {
    Bytes start(SHORT);
    CHECK_HIP(hipMemcpy(start.data(), buffer.data, SHORT, hipMemcpyDeviceToHost));
    CHECK_BYTES(start.data(), buffer.read().data(), SHORT);
}

static void send_touch_send(const Buffer &buffer) {
    run_traffic(memory_of(buffer));
    touch_with_hip(buffer);
    run_traffic(memory_of(buffer));
}

// The addresses come back, for blocks of the same size and of others, and from either runtime.
// UCX must not go on using the other rank's old block.
static void free_and_reuse() {
    int round = 0;
    for (size_t size : {ROOM, ROOM, ROOM + 4096, ROOM})
        for (origin origin : ORIGINS) {
            const Buffer buffer(size, origin, my_device());
            if (++round % 2)
                touch_with_hip(buffer);
            send_without_blocking(memory_of(buffer), LONG);
            if (round % 5 == 0)
                CHECK_HIP(hipDeviceSynchronize()); // lets omphip release the blocks that it parked
        }
}

static void run_every_history() {
    CHECK_HIP(hipSetDevice(my_device()));
    std::deque<Buffer> early;
    for (origin origin : ORIGINS) {
        early.emplace_back(ROOM, origin, my_device());
        touch_with_hip(early.emplace_back(ROOM, origin, my_device()));
    }
    MPI_Init(nullptr, nullptr);
    for (const Buffer &buffer : early)
        send_touch_send(buffer);
    early.clear();

    // A size of their own makes these new blocks, not parked ones.
    size_t size = ROOM;
    for (origin origin : ORIGINS)
        send_touch_send(Buffer(size += 8192, origin, my_device()));
    free_and_reuse();
    finish();
}

//@ without-shim[hip6.4 clang mpich]: fails
CASE(every_history) { run_every_history(); }

// ROCr 6.4 shares memory through dmabuf only when it is told to. For 7.2 that is the default.
//@ only: hip6.4 clang
//@ env: HSA_ENABLE_IPC_MODE_LEGACY=0
CASE(over_dmabuf) { run_every_history(); }

// Without its cache, UCX asks ROCr about the buffer of every message.
//@ only: hip6.4 clang mpich small
//@ env: UCX_MEMTYPE_CACHE=n
CASE(without_type_cache) { run_every_history(); }

// hipDeviceReset frees all that HIP has records of, and UCX sees those frees. OpenMP's block lives.
//@ only: hip6.4 clang mpich
CASE(device_reset) {
    MPI_Init(nullptr, nullptr);
    CHECK_HIP(hipSetDevice(my_device()));
    {
        const Buffer buffer(ROOM, ORIGIN_TARGET_ALLOC, my_device());
        send_touch_send(buffer);
        CHECK_HIP(hipDeviceReset());
        send_touch_send(buffer);
    }
    finish();
}
