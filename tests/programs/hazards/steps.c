#include "steps.h"

#include <string.h>

static size_t touched(const struct buffer *buffer) {
    return buffer->size < TOUCHED ? buffer->size : TOUCHED;
}

struct buffer new_buffer(size_t size) { return buffer_allocate(size, selected_origin(), 0); }

struct buffer used_block(size_t size) {
    const struct buffer block = buffer_allocate(size, ORIGIN_TARGET_ALLOC, 0);
    use(&block, 0x11);
    return block;
}

void store(const struct buffer *buffer, int value) {
    unsigned char bytes[TOUCHED];
    memset(bytes, value, sizeof bytes);
    copy_to_device(buffer->data, bytes, touched(buffer), buffer->device);
}

void check_holds(const struct buffer *buffer, int value) {
    unsigned char bytes[TOUCHED];
    buffer_read(buffer, 0, bytes, touched(buffer));
    CHECK_FILLED(bytes, value, touched(buffer));
}

void check_record(const struct buffer *buffer) {
    hipPointerAttribute_t attributes;
    CHECK_HIP(hipPointerGetAttributes(&attributes, buffer->data));
    CHECK_EQ(memory_type(&attributes), hipMemoryTypeDevice);
    CHECK_EQ(attributes.device, buffer->device);

    void *base = NULL;
    size_t size = 0;
    CHECK_HIP(hipMemGetAddressRange(&base, &size, buffer->data));
    if (buffer->exact_bounds) {
        CHECK_EQ(base, buffer->base);
        CHECK_EQ(size, buffer->block_size);
    } else {
        CHECK(size >= buffer->size && size <= buffer->size + 4096);
    }
}

void use(const struct buffer *buffer, int value) {
    CHECK_HIP(hipMemset(buffer->data, value, touched(buffer)));
    check_holds(buffer, value);
    check_record(buffer);
}

void warm_up(int device) {
    int current = 0;
    CHECK_HIP(hipGetDevice(&current));
    CHECK_HIP(hipSetDevice(device));
    struct buffer native = buffer_allocate(TOUCHED, ORIGIN_HIP_MALLOC, device);
    store(&native, 1);
    region_add(native.data, 1, TOUCHED, device);
    check_holds(&native, 2);
    use(&native, 3);
    buffer_free(&native);
    CHECK_HIP(hipSetDevice(current));
}

hipStream_t new_stream(void) {
    hipStream_t stream;
    CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

uint64_t vram_in_use(void) { return SIMULATOR(simgpu_count)(SIMGPU_ALL_GPUS, SIMGPU_VRAM_IN_USE); }

pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

void join_thread(pthread_t thread) { CHECK_EQ(pthread_join(thread, NULL), 0); }
