/* What a test can ask of the simulated GPU.
 *
 * libsimgpu.so is preloaded, never linked: look each function up with
 * dlsym(RTLD_DEFAULT, name), as the harness's SIMULATOR macro does. A null
 * result means that the program runs on a real GPU.
 *
 * `gpu` counts the simulated GPUs from 0, whatever the *_VISIBLE_DEVICES
 * variables say. Every figure is of the calling process alone. */
#ifndef SIMGPU_H
#define SIMGPU_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As `gpu`: the sum over all GPUs, or the same order to each of them. */
#define SIMGPU_ALL_GPUS (-1)
/* As `kernels`: no limit. */
#define SIMGPU_ALL_KERNELS UINT64_MAX

/* Work is counted before its completion is signalled. */
enum simgpu_counter {
    SIMGPU_DISPATCHES,     /* AQL kernel dispatches that have ended */
    SIMGPU_BARRIERS,       /* every other AQL packet */
    SIMGPU_SDMA_TRANSFERS, /* SDMA copy and fill packets */
    SIMGPU_SDMA_PACKETS,   /* all SDMA packets but padding */
    SIMGPU_BYTES_READ,     /* by kernels (global memory) and SDMA transfers */
    SIMGPU_BYTES_WRITTEN,  /* likewise */
    SIMGPU_QUEUES_CREATED, /* AQL and SDMA queues, destroyed ones included */
    SIMGPU_VRAM_IN_USE,    /* bytes now; ROCr takes VRAM in blocks of 2 MiB */
    SIMGPU_KERNELS_HELD    /* kernels that simgpu_hold_kernels now keeps waiting */
};

uint64_t simgpu_count(int gpu, enum simgpu_counter counter);

/* The next `kernels` dispatches to reach the head of a queue stay in flight,
 * before their first instruction, until they are released.
 * Each blocks its own queue and no other; SDMA is never held.
 * To hold one stream: hold 1, launch a kernel (or hipMemsetAsync) on it, and
 * wait until SIMGPU_KERNELS_HELD is 1. */
void simgpu_hold_kernels(int gpu, uint64_t kernels);

/* Lets the held kernels run, and holds no more. */
void simgpu_release_kernels(int gpu);

#ifdef __cplusplus
}
#endif

#endif
