/* When a fill or a copy is complete. */
#include "hold.h"
#include "steps.h"

#include <stdlib.h>
#include <string.h>

enum { OLD = 0x01, NEW = 0x5a, WIDTH = 64, ROWS = TOUCHED / WIDTH };

/* Each call leaves `TOUCHED` bytes of `NEW` at `to`. Those at `from` already hold it. */
enum call { FILL, FILL_8, FILL_32, FILL_2D, FILL_3D, COPY, COPY_DRIVER, COPY_2D, COPY_3D, CALLS };

static hipPitchedPtr pitched(void *data) { return (hipPitchedPtr){data, WIDTH, WIDTH, ROWS}; }

static const hipExtent extent = {WIDTH, ROWS, 1};
static const hipMemcpyKind kind = hipMemcpyDeviceToDevice;

static hipMemcpy3DParms copy_3d(void *to, void *from) {
    return (hipMemcpy3DParms){
        .srcPtr = pitched(from), .dstPtr = pitched(to), .extent = extent, .kind = kind};
}

static hipError_t call_plain(enum call call, void *to, void *from) {
    const hipMemcpy3DParms box = copy_3d(to, from);
    switch (call) {
    case FILL:
        return hipMemset(to, NEW, TOUCHED);
    case FILL_8:
        return hipMemsetD8(to, NEW, TOUCHED);
    case FILL_32:
        return hipMemsetD32(to, NEW * 0x01010101, TOUCHED / 4);
    case FILL_2D:
        return hipMemset2D(to, WIDTH, NEW, WIDTH, ROWS);
    case FILL_3D:
        return hipMemset3D(pitched(to), NEW, extent);
    case COPY:
        return hipMemcpy(to, from, TOUCHED, kind);
    case COPY_DRIVER:
        return hipMemcpyDtoD(to, from, TOUCHED);
    case COPY_2D:
        return hipMemcpy2D(to, WIDTH, from, WIDTH, WIDTH, ROWS, kind);
    default:
        return hipMemcpy3D(&box);
    }
}

static hipError_t call_async(enum call call, void *to, void *from, hipStream_t stream) {
    const hipMemcpy3DParms box = copy_3d(to, from);
    switch (call) {
    case FILL:
        return hipMemsetAsync(to, NEW, TOUCHED, stream);
    case FILL_8:
        return hipMemsetD8Async(to, NEW, TOUCHED, stream);
    case FILL_32:
        return hipMemsetD32Async(to, NEW * 0x01010101, TOUCHED / 4, stream);
    case FILL_2D:
        return hipMemset2DAsync(to, WIDTH, NEW, WIDTH, ROWS, stream);
    case FILL_3D:
        return hipMemset3DAsync(pitched(to), NEW, extent, stream);
    case COPY:
        return hipMemcpyAsync(to, from, TOUCHED, kind, stream);
    case COPY_DRIVER:
        return hipMemcpyDtoDAsync(to, from, TOUCHED, stream);
    case COPY_2D:
        return hipMemcpy2DAsync(to, WIDTH, from, WIDTH, WIDTH, ROWS, kind, stream);
    default:
        return hipMemcpy3DAsync(&box, stream);
    }
}

static struct buffer holding(int value, enum origin origin, int device) {
    const struct buffer buffer = buffer_allocate(UNCACHED, origin, device);
    store(&buffer, value);
    return buffer;
}

/* Reads through OpenMP alone, so it never waits for a stream. */
static int first_byte(const struct buffer *buffer) {
    unsigned char byte = 0;
    copy_from_device(&byte, buffer->data, 1, buffer->device);
    return byte;
}

/* The first call adopts the block, and the others find it adopted. The control, as a correct
 * program must, waits for the null stream before it reads. */
//@ origins: target_alloc global
//@ only: clang|target_alloc
CASE(plain_calls_are_complete_on_return) {
    struct buffer source = holding(NEW, ORIGIN_HIP_MALLOC, 0), buffer = new_buffer(UNCACHED);
    for (enum call call = 0; call < CALLS; call++) {
        store(&buffer, OLD);
        hold_stream(NULL);
        release_when_waited_for();
        CHECK_HIP(call_plain(call, buffer.data, source.data));
        check_holds(&buffer, NEW);
        end_hold();
    }
    buffer_free(&buffer);
    buffer_free(&source);
}

static hipError_t copy_with_host(enum call call, void *to, void *from, hipMemcpyKind direction) {
    hipMemcpy3DParms box = copy_3d(to, from);
    box.kind = direction;
    if (call == COPY_DRIVER)
        return direction == hipMemcpyDeviceToHost ? hipMemcpyDtoH(to, from, TOUCHED) : hipMemcpyHtoD(to, from, TOUCHED);
    if (call == COPY_2D)
        return hipMemcpy2D(to, WIDTH, from, WIDTH, WIDTH, ROWS, direction);
    return call == COPY ? hipMemcpy(to, from, TOUCHED, direction) : hipMemcpy3D(&box);
}

/* The shim adds no wait to these, so HIP must complete them itself, as the control shows. A copy
 * that only claims to come from the host still gets the shim's wait. */
//@ origins: target_alloc
//@ only: clang
CASE(copies_with_the_host_are_complete_on_return) {
    struct buffer buffer = new_buffer(UNCACHED), source = holding(NEW, ORIGIN_HIP_MALLOC, 0);
    unsigned char pageable[TOUCHED], *hosts[] = {pageable, NULL};
    CHECK_HIP(hipHostMalloc((void **)&hosts[1], TOUCHED, 0));
    for (size_t host = 0; host < COUNT(hosts); host++) {
        for (enum call call = COPY; call < CALLS; call++) {
            store(&buffer, OLD);
            memset(hosts[host], NEW, TOUCHED);
            hold_stream(NULL);
            release_when_waited_for();
            CHECK_HIP(copy_with_host(call, buffer.data, hosts[host], hipMemcpyHostToDevice));
            CHECK_EQ(first_byte(&buffer), NEW);
            end_hold();

            memset(hosts[host], OLD, TOUCHED);
            hold_stream(NULL);
            release_when_waited_for();
            CHECK_HIP(copy_with_host(call, hosts[host], buffer.data, hipMemcpyDeviceToHost));
            CHECK_FILLED(hosts[host], NEW, TOUCHED);
            end_hold();
        }
    }
    store(&buffer, OLD);
    hold_stream(NULL);
    release_when_waited_for();
    CHECK_HIP(hipMemcpy(buffer.data, source.data, TOUCHED, hipMemcpyDefault));
    check_holds(&buffer, NEW);
    end_hold();
    buffer_free(&source);
    buffer_free(&buffer);
}

static void write_source(hipStream_t stream, hipError_t status, void *source) {
    (void)stream, (void)status;
    memset(source, NEW, TOUCHED);
}

/* On its own memory, HIP from 6.4 takes a pageable source at once, ahead of the stream. */
//@ bars: large
//@ only: clang hip>=5.7
//@ without-shim: passes
//@ misuse
CASE(a_pageable_source_is_read_after_the_streams_earlier_work) {
    struct buffer buffer = holding(OLD, ORIGIN_TARGET_ALLOC, 0);
    unsigned char source[TOUCHED];
    for (int is_async = 0; is_async < 2; is_async++) {
        memset(source, OLD, TOUCHED);
        store(&buffer, OLD);
        hold_stream(NULL);
        CHECK_HIP(hipStreamAddCallback(NULL, write_source, source, 0));
        release_when_waited_for();
        CHECK_HIP(is_async ? hipMemcpyAsync(buffer.data, source, TOUCHED, hipMemcpyHostToDevice, NULL)
                           : hipMemcpy(buffer.data, source, TOUCHED, hipMemcpyHostToDevice));
        check_holds(&buffer, NEW);
        end_hold();
    }
    buffer_free(&buffer);
}

/* HIP keeps the host's pages locked until the wait, and LLVM must not go on using that lock. */
//@ origins: target_alloc
//@ bars: large
//@ only: clang
//@ without-shim[hip>=5.7]: passes
CASE(host_memory_can_be_mapped_after_a_pitched_copy) {
    struct buffer buffer = holding(OLD, selected_origin(), 0);
    unsigned char *host = malloc(TOUCHED);
    CHECK_HIP(hipMemcpy2D(host, WIDTH / 2, buffer.data, WIDTH, WIDTH / 2, ROWS, hipMemcpyDeviceToHost));
    CHECK_FILLED(host, OLD, TOUCHED / 2);
#pragma omp target data map(from : host[0 : TOUCHED]) use_device_ptr(host)
    {
        CHECK_HIP(hipDeviceSynchronize());
        region_fill(host, NEW, TOUCHED, 0);
    }
    CHECK_FILLED(host, NEW, TOUCHED);
    free(host);
    buffer_free(&buffer);
}

//@ origins: target_alloc
//@ env: OMPHIP_ASYNC=native
//@ only: clang hip>=5.7
CASE(native_calls_return_as_they_do_on_hips_memory) {
    struct buffer source = holding(NEW, ORIGIN_HIP_MALLOC, 0), buffer = new_buffer(UNCACHED);
    const enum call early[] = {FILL, COPY};
    for (size_t i = 0; i < COUNT(early); i++) {
        store(&buffer, OLD);
        hold_stream(NULL);
        CHECK_HIP(call_plain(early[i], buffer.data, source.data));
        end_hold();
        check_holds(&buffer, NEW);
    }
    buffer_free(&buffer);
    buffer_free(&source);
}

enum form { FILL_SPT, COPY_SPT, WITH_STREAM, PEER, FROM_PINNED, TO_SYMBOL, FORMS };

/* `symbol` is the host's address of the variable at `to`. */
static hipError_t call_form(enum form form, void *to, const void *symbol, void *from, void *pinned,
                            hipStream_t stream) {
    switch (form) {
    case FILL_SPT:
        return hipMemset_spt(to, NEW, TOUCHED);
    case COPY_SPT:
        return hipMemcpy_spt(to, from, TOUCHED, kind);
    case WITH_STREAM:
        return hipMemcpyWithStream(to, from, TOUCHED, kind, stream);
    case PEER:
        return hipMemcpyPeer(to, 0, from, 0, TOUCHED);
    case FROM_PINNED:
        return hipMemcpy(to, pinned, TOUCHED, hipMemcpyHostToDevice);
    default:
        return hipMemcpyToSymbol(symbol, from, TOUCHED, 0, kind);
    }
}

#pragma omp begin declare target
unsigned char ordered_variable[TOUCHED];
#pragma omp end declare target

/* Each form is made while the stream that it uses is held. */
CASE(other_forms_are_complete_on_return) {
    struct buffer source = holding(NEW, ORIGIN_HIP_MALLOC, 0);
    ON_DEVICE(, );
    const struct buffer variable = {
        .data = omp_get_mapped_ptr(ordered_variable, 0), .size = TOUCHED, .origin = ORIGIN_GLOBAL};
    void *pinned = NULL;
    CHECK_HIP(hipHostMalloc(&pinned, TOUCHED, 0));
    memset(pinned, NEW, TOUCHED);
    const hipStream_t streams[FORMS] = {
        [FILL_SPT] = hipStreamPerThread, [COPY_SPT] = hipStreamPerThread, [WITH_STREAM] = new_stream()};
    for (enum form form = 0; form < FORMS; form++) {
        store(&variable, OLD);
        hold_stream(streams[form]);
        release_when_waited_for();
        CHECK_HIP(call_form(form, variable.data, ordered_variable, source.data, pinned, streams[form]));
        check_holds(&variable, NEW);
        end_hold();
    }
    buffer_free(&source);
}

//@ origins: map
//@ only: clang|map
CASE(a_region_sees_a_fill_and_cannot_spoil_a_copy) {
    warm_up(0);
    struct buffer buffer = holding(OLD, selected_origin(), 0);
    struct buffer copy = holding(OLD, ORIGIN_HIP_MALLOC, 0);
    const int is_control = buffer.origin == ORIGIN_HIP_MALLOC;

    hold_stream(NULL);
    release_when_waited_for();
    CHECK_HIP(call_plain(FILL, buffer.data, NULL));
    if (is_control)
        CHECK_HIP(hipStreamSynchronize(NULL));
    region_add(buffer.data, 1, TOUCHED, 0);
    end_hold();
    check_holds(&buffer, NEW + 1);

    hold_stream(NULL);
    release_when_waited_for();
    CHECK_HIP(call_plain(COPY, copy.data, buffer.data));
    if (is_control)
        CHECK_HIP(hipStreamSynchronize(NULL));
    store(&buffer, OLD);
    end_hold();
    check_holds(&copy, NEW + 1);
    buffer_free(&copy);
    buffer_free(&buffer);
}

/* HIP queues some of these on the current device, and others on the one that owns the memory. */
//@ gpus: 2
//@ bars: large
//@ only: clang
CASE(calls_on_another_gpus_memory_are_complete_on_return) {
    struct buffer source = holding(NEW, ORIGIN_HIP_MALLOC, 1);
    struct buffer buffer = holding(OLD, ORIGIN_TARGET_ALLOC, 1);
    CHECK_HIP(hipSetDevice(0));
    CHECK_HIP(hipDeviceEnablePeerAccess(1, 0));
    for (int busy = 0; busy < 2; busy++) {
        for (enum call call = FILL; call <= COPY; call += COPY - FILL) {
            store(&buffer, OLD);
            CHECK_HIP(hipSetDevice(busy));
            hold_stream(NULL);
            CHECK_HIP(hipSetDevice(0));
            release_when_waited_for();
            CHECK_HIP(call_plain(call, buffer.data, source.data));
            check_holds(&buffer, NEW);
            CHECK_HIP(hipSetDevice(busy));
            end_hold();
        }
    }
    buffer_free(&buffer);
    buffer_free(&source);
}

static void copy_with_held_stream(const struct buffer *to, hipStream_t stream, void (*between)(void)) {
    unsigned char *pinned = NULL;
    CHECK_HIP(hipHostMalloc((void **)&pinned, TOUCHED, 0));
    memset(pinned, NEW, TOUCHED);
    hold_stream(stream);
    between();
    release_when_waited_for();
    CHECK_HIP(hipMemcpyWithStream(to->data, pinned, TOUCHED, hipMemcpyHostToDevice, stream));
    check_holds(to, NEW);
}

static void make_device_0_current(void) { CHECK_HIP(hipSetDevice(0)); }

//@ origins: target_alloc
//@ gpus: 2
//@ only: clang
CASE(a_copy_on_another_devices_stream_is_complete_on_return) {
    struct buffer buffer = holding(OLD, selected_origin(), 1);
    CHECK_HIP(hipSetDevice(1));
    copy_with_held_stream(&buffer, new_stream(), make_device_0_current);
    end_hold();
    buffer_free(&buffer);
}

static hipStream_t capturing;

static void begin_capture(void) {
    CHECK_HIP(hipStreamBeginCapture(capturing, hipStreamCaptureModeThreadLocal));
}

/* Later versions refuse the copy on any memory. */
//@ origins: target_alloc
//@ only: clang hip<6
CASE(a_copy_beside_a_capture_is_complete_on_return) {
    struct buffer buffer = holding(OLD, selected_origin(), 0);
    hipGraph_t graph;
    capturing = new_stream();
    copy_with_held_stream(&buffer, new_stream(), begin_capture);
    CHECK_HIP(hipStreamEndCapture(capturing, &graph));
    end_hold();
    buffer_free(&buffer);
}

#ifdef __clang__
void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *block, int device);

//@ gpus: 2
//@ bars: large
//@ only: clang hip>=5.7
CASE(a_peer_copy_from_openmps_pinned_memory_is_complete_on_return) {
    struct buffer target = holding(OLD, ORIGIN_HIP_MALLOC, 1);
    void *pinned = llvm_omp_target_alloc_host(TOUCHED, 0);
    memset(pinned, NEW, TOUCHED);
    CHECK_HIP(hipSetDevice(1));
    hold_stream(NULL);
    CHECK_HIP(hipSetDevice(0));
    release_when_waited_for();
    CHECK_HIP(hipMemcpyPeer(target.data, 1, pinned, 0, TOUCHED));
    memset(pinned, OLD, TOUCHED);
    CHECK_HIP(hipSetDevice(1));
    end_hold();
    check_holds(&target, NEW);
    llvm_omp_target_free_host(pinned, 0);
    buffer_free(&target);
}
#endif

/* A call that waited here would never return. */
//@ only: clang hip>=5.7
//@ env: OMPHIP_ASYNC=block
//@ without-shim: passes
//@ misuse
CASE(calls_on_hips_own_memory_do_not_wait) {
    struct buffer beside = holding(OLD, ORIGIN_TARGET_ALLOC, 0);
    struct buffer native = holding(OLD, ORIGIN_HIP_MALLOC, 0);
    hold_stream(NULL);
    CHECK_HIP(call_plain(FILL, native.data, NULL));
    CHECK_HIP(call_async(FILL, native.data, NULL, NULL));
    CHECK_EQ(first_byte(&native), OLD);
    end_hold();
    check_holds(&native, NEW);
    buffer_free(&native);
    buffer_free(&beside);
}

/* Every call is a block's first use, so adoption must not wait either. */
//@ origins: target_alloc
//@ only: clang|target_alloc
//@ env: OMPHIP_ASYNC=async
//@ misuse
CASE(async_calls_return_while_their_stream_is_held) {
    const hipStream_t stream = new_stream();
    struct buffer source = holding(NEW, selected_origin(), 0), buffers[CALLS], from_host;
    unsigned char *pinned = NULL;
    CHECK_HIP(hipHostMalloc((void **)&pinned, TOUCHED, 0));
    for (enum call call = 0; call < CALLS; call++)
        buffers[call] = holding(OLD, selected_origin(), 0);
    from_host = holding(OLD, selected_origin(), 0);
    pinned[0] = OLD;

    hold_stream(stream);
    for (enum call call = 0; call < CALLS; call++) {
        CHECK_HIP(call_async(call, buffers[call].data, source.data, stream));
        CHECK_EQ(first_byte(&buffers[call]), OLD);
    }
    CHECK_HIP(hipMemcpyAsync(pinned, source.data, TOUCHED, hipMemcpyDeviceToHost, stream));
    CHECK_HIP(hipMemcpyAsync(from_host.data, pinned, TOUCHED, hipMemcpyHostToDevice, stream));
    CHECK_EQ(pinned[0], OLD);
    end_hold();

    for (enum call call = 0; call < CALLS; call++) {
        check_holds(&buffers[call], NEW);
        buffer_free(&buffers[call]);
    }
    check_holds(&from_host, NEW);
    buffer_free(&from_host);
    buffer_free(&source);
}

//@ env: OMPHIP_ASYNC=block
//@ only: clang
CASE(async_calls_wait_when_told_to_block) {
    const hipStream_t stream = new_stream();
    struct buffer source = holding(NEW, ORIGIN_HIP_MALLOC, 0), buffer = new_buffer(UNCACHED);
    for (enum call call = 0; call < CALLS; call++) {
        store(&buffer, OLD);
        hold_stream(stream);
        release_when_waited_for();
        CHECK_HIP(call_async(call, buffer.data, source.data, stream));
        CHECK(!is_held());
        check_holds(&buffer, NEW);
        end_hold();
    }
    buffer_free(&buffer);
    buffer_free(&source);
}

#ifdef hipStreamLegacy
/* In an `_spt` function both handles name the thread's own stream. */
//@ env: OMPHIP_ASYNC=block
//@ only: clang hip>=6.3
CASE(per_thread_calls_wait_for_the_stream_that_hip_uses) {
    struct buffer buffer = new_buffer(UNCACHED);
    const hipStream_t handles[] = {NULL, hipStreamLegacy};
    for (int at = 0; at < 2; at++) {
        store(&buffer, OLD);
        hold_stream(hipStreamPerThread);
        release_when_waited_for();
        CHECK_HIP(hipMemsetAsync_spt(buffer.data, NEW, TOUCHED, handles[at]));
        CHECK(!is_held());
        check_holds(&buffer, NEW);
        end_hold();
    }
    buffer_free(&buffer);
}
#endif
