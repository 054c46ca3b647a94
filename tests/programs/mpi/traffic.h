// Messages between two ranks, straight from and into GPU memory. Each one is checked for its data
// and for the transport that UCX chose. Needs OpenMP, but not HIP.
#ifndef MPI_TRAFFIC_H
#define MPI_TRAFFIC_H

#include "ucx_witness.h"

#include <regions.h>

#include <cstdio>
#include <cstdlib>
#include <mpi.h>

// UCX sends a short message through shared memory, and a long one from GPU to GPU.
constexpr int SHORT = 200, LONG = 1 << 18;

// The bytes that the traffic needs: room to send a long message and to receive one.
constexpr size_t ROOM = 2 * LONG;

struct Memory {
    const char *name;
    unsigned char *data;
    int device;
};

// Works before MPI_Init too.
inline int my_rank() {
    const char *rank = std::getenv("PMI_RANK");
    rank = rank ? rank : std::getenv("OMPI_COMM_WORLD_RANK");
    CHECK(rank);
    return std::atoi(rank);
}

inline int my_device() { return my_rank() % omp_get_num_devices(); }

inline void finish() {
    MPI_Finalize();
    std::printf("rank %d passed\n", my_rank());
}

// One exchange. Each rank starts with new bytes of its own in its half of the first 2 * size bytes,
// rank 0's half first, and with other new bytes in the other half.
class Exchange {
  public:
    Exchange(const char *call, Memory memory, int size)
        : mine(memory.data + my_rank() * size), theirs(memory.data + other * size), call(call),
          memory(memory), size(size), seed(next_seed += 4) {
        copy_to_device(mine, pattern(size, seed + my_rank()).data(), size, memory.device);
        copy_to_device(theirs, pattern(size, seed + 2).data(), size, memory.device);
        if (!ucx_knows_memory(memory.data, 2 * size))
            FAIL("before %s, UCX takes %s for host memory", call, memory.name);
        MPI_Barrier(MPI_COMM_WORLD);
        take_rocm_ipc_bytes();
    }

    // Each half has reached the other rank.
    void check() const {
        int64_t ipc_bytes = take_rocm_ipc_bytes();
        MPI_Allreduce(MPI_IN_PLACE, &ipc_bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        for (int rank : {0, 1}) {
            Bytes half(size);
            copy_from_device(half.data(), memory.data + rank * size, size, memory.device);
            if (half != pattern(size, seed + rank))
                FAIL("%s of %d bytes of %s: rank %d's half is wrong", call, size, memory.name, rank);
        }
        // Some algorithms for a broadcast move a part of the message twice.
        if (size >= LONG && ipc_bytes < 2 * size)
            FAIL("%s of %s: rocm_ipc moved only %lld bytes of %d", call, memory.name,
                 static_cast<long long>(ipc_bytes), 2 * size);
    }

    const int other = 1 - my_rank();
    unsigned char *const mine, *const theirs;

  private:
    static inline unsigned next_seed = 0;
    const char *call;
    Memory memory;
    int size;
    unsigned seed;
};

inline void send_and_receive(Memory memory, int size) {
    const Exchange exchange("MPI_Send", memory, size);
    for (int sender : {0, 1})
        if (sender == my_rank())
            MPI_Send(exchange.mine, size, MPI_BYTE, exchange.other, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(exchange.theirs, size, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    exchange.check();
}

inline void send_without_blocking(Memory memory, int size) {
    const Exchange exchange("MPI_Isend", memory, size);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(exchange.theirs, size, MPI_BYTE, exchange.other, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(exchange.mine, size, MPI_BYTE, exchange.other, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    exchange.check();
}

inline void broadcast(Memory memory, int size) {
    const Exchange exchange("MPI_Bcast", memory, size);
    for (int root : {0, 1})
        MPI_Bcast(memory.data + root * size, size, MPI_BYTE, root, MPI_COMM_WORLD);
    exchange.check();
}

inline void gather(Memory memory, int size) {
    const Exchange exchange("MPI_Allgather", memory, size);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, memory.data, size, MPI_BYTE, MPI_COMM_WORLD);
    exchange.check();
}

// Debian's MPI libraries do a reduction's arithmetic on the CPU, which needs a large BAR.
inline void reduce(Memory memory) {
    Bytes sum = pattern(SHORT, 0), actual(SHORT);
    const Bytes second = pattern(SHORT, 1);
    copy_to_device(memory.data, (my_rank() ? second : sum).data(), SHORT, memory.device);
    MPI_Allreduce(MPI_IN_PLACE, memory.data, SHORT, MPI_UNSIGNED_CHAR, MPI_BXOR, MPI_COMM_WORLD);
    for (int i = 0; i < SHORT; i++)
        sum[i] ^= second[i];
    copy_from_device(actual.data(), memory.data, SHORT, memory.device);
    CHECK_SAME(actual, sum);
}

inline void run_traffic(Memory memory) {
    for (int size : {SHORT, LONG})
        for (auto call : {send_and_receive, send_without_blocking, broadcast, gather})
            call(memory, size);
    if (!bar_is_small())
        reduce(memory);
}

#endif
