// What two processes do with each other's GPU memory, however they were started.
#ifndef MULTI_SHARING_H
#define MULTI_SHARING_H

#include <harness.h>

// Each program supplies these. `trade` sends the bytes to the other process, and replaces them
// with its answer.
static int my_rank();
static void trade(void *bytes, size_t size);

static void meet() {
    char token = 0;
    trade(&token, 1);
}

static int my_device() {
    const int device = my_rank() % omp_get_num_devices();
    CHECK_HIP(hipSetDevice(device));
    return device;
}

// Both processes offer the tail of a buffer. Each reads the first half of the other's tail into
// its own head, and writes the second half.
static void exchange_halos(size_t size, unsigned round) {
    constexpr size_t HALO = 200;
    const size_t tail = size - 2 * HALO;
    const auto content = [&](int rank) { return pattern(2 * HALO, 2 * round + rank); };
    const Bytes mine = content(my_rank()), theirs = content(1 - my_rank());
    Buffer buffer(size, selected_origin(), my_device());
    buffer.write(mine, tail);

    hipIpcMemHandle_t handle;
    CHECK_HIP(hipIpcGetMemHandle(&handle, buffer.base));
    size_t offset = static_cast<size_t>(buffer.data - buffer.base) + tail;
    trade(&handle, sizeof handle);
    trade(&offset, sizeof offset);
    void *opened;
    CHECK_HIP(hipIpcOpenMemHandle(&opened, handle, hipIpcMemLazyEnablePeerAccess));
    unsigned char *other = static_cast<unsigned char *>(opened) + offset;
    CHECK_HIP(hipMemcpy(buffer.data, other, HALO, hipMemcpyDeviceToDevice));
    CHECK_HIP(hipMemcpy(other + HALO, buffer.data + tail, HALO, hipMemcpyDeviceToDevice));
    // Not hipDeviceSynchronize, which would release parked blocks and hide their growth.
    CHECK_HIP(hipStreamSynchronize(nullptr));
    CHECK_HIP(hipIpcCloseMemHandle(opened));
    meet();

    Bytes halo(HALO);
    for (size_t place : {size_t{0}, tail + HALO}) {
        buffer_read(&buffer, place, halo.data(), HALO);
        CHECK_BYTES(halo.data(), theirs.data(), HALO);
    }
}

static uint64_t vram_in_use() {
    meet();
    return SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, SIMGPU_VRAM_IN_USE);
}

// HIP may free a block late, on another thread. A leak would add one in every round.
constexpr size_t LATE_BLOCKS = 3;

// Blocks of one size come back from OpenMP, and are exported again.
static void reallocate_same_sizes() {
    constexpr size_t SIZE = 3 << 20;
    uint64_t settled = 0;
    for (unsigned round = 0; round < 20; round++) {
        exchange_halos(SIZE, round);
        exchange_halos(50000, round);
        if (round == 0)
            settled = vram_in_use();
        CHECK_LE(vram_in_use(), settled + LATE_BLOCKS * SIZE);
    }
}

// No size is asked for twice, so every block has to go back to the driver. Run with 256 MiB of
// VRAM, which the loop allocates twice over.
static void reallocate_new_sizes() {
    constexpr size_t SIZE = 24 << 20;
    exchange_halos(SIZE, 0);
    const uint64_t settled = vram_in_use();
    for (unsigned round = 1; round <= 22; round++) {
        exchange_halos(SIZE - round * 4096, round);
        CHECK_LE(vram_in_use(), settled + LATE_BLOCKS * SIZE);
    }
}

#endif
