/* The steps that the hazard programs are made of. */
#ifndef HAZARDS_STEPS_H
#define HAZARDS_STEPS_H

#include <harness.h>

#include <pthread.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIB ((size_t)1 << 20)

/* LLVM does not cache blocks of `UNCACHED` bytes, so their frees reach ROCr. The simulator is slow,
 * so of each block only the first `TOUCHED` bytes are filled and read. */
enum { UNCACHED = 16 * 1024, TOUCHED = 256 };

/* A block of the origin that the runner chose, on device 0. */
struct buffer new_buffer(size_t size);

/* A block from omp_target_alloc on device 0, which HIP has already filled. */
struct buffer used_block(size_t size);

/* Writes and checks the first bytes without HIP. */
void store(const struct buffer *buffer, int value);
void check_holds(const struct buffer *buffer, int value);

/* HIP knows the block, with its true bounds, as memory of its device. */
void check_record(const struct buffer *buffer);

/* HIP fills the first bytes, OpenMP reads them back, and HIP's record is right. */
void use(const struct buffer *buffer, int value);

/* Has both runtimes set up what they keep for good on a device, such as queues and kernels. */
void warm_up(int device);

/* A stream that is not ordered with the null stream. */
hipStream_t new_stream(void);

uint64_t vram_in_use(void);

pthread_t start_thread(void *(*body)(void *), void *argument);
void join_thread(pthread_t thread);

#endif
