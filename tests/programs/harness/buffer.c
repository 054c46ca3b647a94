#include "buffer.h"

#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __clang__
void *llvm_omp_target_alloc_device(size_t size, int device);
void llvm_omp_target_free_device(void *pointer, int device);
#else
#include <openacc.h>
#endif
#ifdef __cplusplus
}
#endif

/* Past the first page, and on no page boundary. */
enum { INTERIOR_OFFSET = 4096 + 256, ALIGNMENT = 16 };

static const char *const origin_names[] = {
    "hip_malloc", "target_alloc", "interior",  "map",         "map_addr",
    "mapped_ptr", "global",       "omp_alloc", "llvm_device", "acc_malloc",
};

#pragma omp begin declare target
__attribute__((aligned(ALIGNMENT))) unsigned char harness_global_0[GLOBAL_BUFFER_SIZE];
__attribute__((aligned(ALIGNMENT))) unsigned char harness_global_1[GLOBAL_BUFFER_SIZE];
__attribute__((aligned(ALIGNMENT))) unsigned char harness_global_2[GLOBAL_BUFFER_SIZE];
__attribute__((aligned(ALIGNMENT))) unsigned char harness_global_3[GLOBAL_BUFFER_SIZE];
int harness_image_is_loaded = 1;
#pragma omp end declare target

static char global_is_taken[GLOBAL_BUFFERS];

static unsigned char *global_array(int index) {
    unsigned char *const arrays[GLOBAL_BUFFERS] = {harness_global_0, harness_global_1,
                                                   harness_global_2, harness_global_3};
    return arrays[index];
}

const char *origin_name(enum origin origin) { return origin_names[origin]; }

enum origin selected_origin(void) {
    const char *name = getenv("OMPHIP_TEST_ORIGIN");
    if (!name)
        return ORIGIN_TARGET_ALLOC;
    for (size_t i = 0; i < sizeof origin_names / sizeof *origin_names; i++)
        if (strcmp(name, origin_names[i]) == 0)
            return (enum origin)i;
    FAIL("OMPHIP_TEST_ORIGIN=%s names no origin", name);
}

static void *hip_malloc_on(size_t size, int device) {
    int current = 0;
    void *pointer = NULL;
    CHECK_HIP(hipGetDevice(&current));
    CHECK_HIP(hipSetDevice(device));
    CHECK_HIP(hipMalloc(&pointer, size));
    CHECK_HIP(hipSetDevice(current));
    return pointer;
}

static void *map(struct buffer *buffer) {
    const size_t size = buffer->size;
    const int number = buffer->device;
    unsigned char *host = (unsigned char *)malloc(size);
    void *pointer = NULL;
    CHECK(host != NULL);
    buffer->host = host;
#pragma omp target enter data device(number) map(alloc : host[0 : size])
    if (buffer->origin == ORIGIN_MAP) {
        /* Without the map clause, LLVM gives a null pointer for a zero-copy map. */
#pragma omp target data device(number) map(alloc : host[0 : size]) use_device_ptr(host)
        pointer = host;
#ifdef __clang__
    } else if (buffer->origin == ORIGIN_MAP_ADDR) {
#pragma omp target data device(number) use_device_addr(host[0 : size])
        pointer = &host[0];
#endif
    } else {
        pointer = omp_get_mapped_ptr(host, number);
    }
    /* A map can be zero-copy only with XNACK. Without it, the host's pointer means a host fall-back. */
    const char *xnack = getenv("HSA_XNACK");
    if (!xnack || *xnack != '1')
        CHECK_NE(pointer, buffer->host);
#ifndef __clang__
    buffer->exact_bounds = 0;
#endif
    return pointer;
}

static void unmap(const struct buffer *buffer) {
    unsigned char *host = (unsigned char *)buffer->host;
#pragma omp target exit data device(buffer->device) map(delete : host[0 : buffer->size])
    free(host);
}

static void *take_global(struct buffer *buffer) {
    CHECK_LE(buffer->size, GLOBAL_BUFFER_SIZE);
    /* LLVM loads a device's image, and so its globals, at the first construct on that device. */
#pragma omp target update device(buffer->device) to(harness_image_is_loaded)
    for (int i = 0; i < GLOBAL_BUFFERS; i++) {
        if (__atomic_test_and_set(&global_is_taken[i], __ATOMIC_ACQUIRE))
            continue;
        buffer->host = global_array(i);
        buffer->block_size = GLOBAL_BUFFER_SIZE;
        return omp_get_mapped_ptr(buffer->host, buffer->device);
    }
    FAIL("more than %d buffers of origin global are alive", GLOBAL_BUFFERS);
}

static void return_global(const struct buffer *buffer) {
    for (int i = 0; i < GLOBAL_BUFFERS; i++)
        if (buffer->host == global_array(i))
            __atomic_clear(&global_is_taken[i], __ATOMIC_RELEASE);
}

static void *allocate_block(struct buffer *buffer) {
    switch (buffer->origin) {
    case ORIGIN_HIP_MALLOC:
        return hip_malloc_on(buffer->size, buffer->device);
    case ORIGIN_INTERIOR:
        buffer->block_size += INTERIOR_OFFSET;
        return omp_target_alloc(buffer->block_size, buffer->device);
    case ORIGIN_TARGET_ALLOC:
        return omp_target_alloc(buffer->size, buffer->device);
    case ORIGIN_MAP:
    case ORIGIN_MAP_ADDR:
    case ORIGIN_MAPPED_PTR:
        return map(buffer);
    case ORIGIN_GLOBAL:
        return take_global(buffer);
#ifdef __clang__
    case ORIGIN_OMP_ALLOC:
        CHECK_EQ(buffer->device, omp_get_default_device());
        return omp_alloc(buffer->size, llvm_omp_target_device_mem_alloc);
    case ORIGIN_LLVM_DEVICE:
        return llvm_omp_target_alloc_device(buffer->size, buffer->device);
#else
    case ORIGIN_ACC_MALLOC:
        acc_set_device_num(buffer->device, acc_device_radeon);
        return acc_malloc(buffer->size);
#endif
    default:
        FAIL("this compiler has no origin %s", origin_name(buffer->origin));
    }
}

struct buffer buffer_allocate(size_t size, enum origin origin, int device) {
    struct buffer buffer = {NULL, size, NULL, size, 1, origin, device, NULL};
    /* With no such device, OpenMP would hand out host memory, on which much passes. */
    if (origin != ORIGIN_HIP_MALLOC && device >= omp_get_num_devices())
        FAIL("OpenMP has no device %d", device);
    buffer.base = (unsigned char *)allocate_block(&buffer);
    if (!buffer.base)
        FAIL("%s gave no block of %zu bytes", origin_name(origin), buffer.block_size);
    buffer.data = buffer.base + (buffer.block_size - size) / ALIGNMENT * ALIGNMENT;
    return buffer;
}

void buffer_free(struct buffer *buffer) {
    switch (buffer->origin) {
    case ORIGIN_HIP_MALLOC:
        CHECK_HIP(hipFree(buffer->base));
        break;
    case ORIGIN_MAP:
    case ORIGIN_MAP_ADDR:
    case ORIGIN_MAPPED_PTR:
        unmap(buffer);
        break;
    case ORIGIN_GLOBAL:
        return_global(buffer);
        break;
#ifdef __clang__
    case ORIGIN_OMP_ALLOC:
        omp_free(buffer->base, llvm_omp_target_device_mem_alloc);
        break;
    case ORIGIN_LLVM_DEVICE:
        llvm_omp_target_free_device(buffer->base, buffer->device);
        break;
#else
    case ORIGIN_ACC_MALLOC:
        acc_free(buffer->base);
        break;
#endif
    default:
        omp_target_free(buffer->base, buffer->device);
    }
    buffer->base = buffer->data = NULL;
}

static void wait_for_control(const struct buffer *buffer) {
    if (buffer->origin == ORIGIN_HIP_MALLOC)
        CHECK_HIP(hipStreamSynchronize(NULL));
}

void buffer_write(const struct buffer *buffer, size_t offset, const void *host, size_t size) {
    CHECK_LE(offset + size, buffer->size);
    wait_for_control(buffer);
    copy_to_device(buffer->data + offset, host, size, buffer->device);
}

void buffer_read(const struct buffer *buffer, size_t offset, void *host, size_t size) {
    CHECK_LE(offset + size, buffer->size);
    wait_for_control(buffer);
    copy_from_device(host, buffer->data + offset, size, buffer->device);
}

void buffer_read_in_region(const struct buffer *buffer, void *host) {
    wait_for_control(buffer);
    region_read(host, buffer->data, buffer->size, buffer->device);
}
