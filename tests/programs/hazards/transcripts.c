/* Cases that print what they meet, for a scenario to compare between two runs. */
#include "steps.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The runner does not collect a case under this name. */
#define TRANSCRIPT CASE

static void print_footprint(const char *moment) {
    printf("%s: queues", moment);
    for (int gpu = 0; gpu < 2; gpu++)
        printf(" %d", (int)SIMULATOR(simgpu_count)(gpu, SIMGPU_QUEUES_CREATED));
    sigset_t blocked;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, NULL, &blocked), 0);
    printf(", signals handled or blocked:");
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL || sigismember(&blocked, number) == 1)
            printf(" %d", number);
    }
    putchar('\n');
}

/* It works on one GPU of two, never on the null stream, which costs a queue, and frees nothing
 * that HIP has used until its last step. */
TRANSCRIPT(footprint) {
    struct buffer openmp = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
    struct buffer unused = buffer_allocate(UNCACHED, ORIGIN_TARGET_ALLOC, 0);
    struct buffer native = buffer_allocate(UNCACHED, ORIGIN_HIP_MALLOC, 0);
    struct buffer *const chosen = selected_origin() == ORIGIN_HIP_MALLOC ? &native : &openmp;
    const hipStream_t stream = new_stream();
    unsigned char *pinned = NULL;
    CHECK_HIP(hipHostMalloc((void **)&pinned, TOUCHED, 0));
    CHECK_HIP(hipMemsetAsync(chosen->data, 1, TOUCHED, stream));
    CHECK_HIP(hipMemcpyWithStream(pinned, chosen->data, TOUCHED, hipMemcpyDeviceToHost, stream));
    CHECK_FILLED(pinned, 1, TOUCHED);
    check_record(chosen);
    buffer_free(&unused);
    CHECK_HIP(hipDeviceSynchronize());
    print_footprint("before a release");
}

/* Among them are the edges of the address space, and of a block's last page. */
TRANSCRIPT(wild_pointers) {
    struct buffer block = new_buffer(UNCACHED - 64);
    const uintptr_t wild[] = {1,
                              4095,
                              ((uintptr_t)1 << 47) - 1,
                              (uintptr_t)1 << 47,
                              (uintptr_t)1 << 48,
                              (uintptr_t)block.data | (uintptr_t)1 << 48,
                              (uintptr_t)block.data | (uintptr_t)1 << 63,
                              0xdeadbeefdeadbeef,
                              UINTPTR_MAX};
    for (size_t i = 0; i < COUNT(wild); i++) {
        void *const pointer = (void *)wild[i];
        hipPointerAttribute_t attributes;
        hipIpcMemHandle_t handle;
        printf("%zu: query %d", i, hipPointerGetAttributes(&attributes, pointer));
        printf(", empty fill %d", hipMemset(pointer, 0, 0));
        printf(", empty copy %d", hipMemcpy(pointer, pointer, 0, hipMemcpyDefault));
        printf(", share %d", hipIpcGetMemHandle(&handle, pointer));
        printf(", unpin %d", hipHostUnregister(pointer));
        printf(", free %d", hipFree(pointer));
        printf(", last error %d\n", hipGetLastError());
        fflush(stdout);
    }
    if (shim_is_on())
        use(&block, 1);
    buffer_free(&block);
}

static void free_twice(size_t size) {
    void *block = omp_target_alloc(size, 0);
    if (shim_is_on())
        CHECK_HIP(hipMemset(block, 0, TOUCHED));
    omp_target_free(block, 0);
    puts("freed once");
    fflush(stdout);
    omp_target_free(block, 0);
    puts("freed twice");
}

TRANSCRIPT(double_free) { free_twice(8 * MIB); }

TRANSCRIPT(double_free_of_a_cached_size) { free_twice(TOUCHED); }

TRANSCRIPT(interior_free) {
    struct buffer block = shim_is_on() ? used_block(8 * MIB) : new_buffer(8 * MIB);
    puts("allocated");
    fflush(stdout);
    omp_target_free(block.data + 4096, 0);
    puts("freed");
}

TRANSCRIPT(impossible_allocations) {
    const size_t sizes[] = {(size_t)1 << 40, SIZE_MAX / 2, SIZE_MAX - 4096, SIZE_MAX};
    struct buffer parked = shim_is_on() ? used_block(UNCACHED) : new_buffer(UNCACHED);
    buffer_free(&parked);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        void *native = NULL;
        printf("%zu bytes: hipMalloc %d", sizes[i], hipMalloc(&native, sizes[i]));
        fflush(stdout);
        printf(", omp_target_alloc %s\n", omp_target_alloc(sizes[i], 0) ? "gives memory" : "fails");
    }
}

static void *function_of(void *shim, const char *name) {
    Dl_info owner;
    void *function = dlsym(shim, name);
    CHECK(function && dladdr(function, &owner) && strstr(owner.dli_fname, "libomphip"));
    return function;
}

/* ROCr offers its table only as it starts, so a shim that is loaded later never gets it. */
TRANSCRIPT(loaded_too_late) {
    struct buffer block = new_buffer(UNCACHED), native = buffer_allocate(UNCACHED, ORIGIN_HIP_MALLOC, 0);
    void *shim = dlopen(getenv("SHIM"), RTLD_NOW);
    CHECK(shim != NULL);
    __typeof__(&hipMemset) fill = function_of(shim, "hipMemset");
    __typeof__(&hipMemGetAddressRange) range = function_of(shim, "hipMemGetAddressRange");
    for (int round = 0; round < 2; round++) {
        CHECK_HIP(fill(native.data, round, TOUCHED));
        check_holds(&native, round);

        void *base = NULL;
        size_t own_size = 0, forwarded_size = 0;
        const hipError_t own_status = hipMemGetAddressRange(&base, &own_size, block.data);
        CHECK_STATUS(range(&base, &forwarded_size, block.data), own_status);
        CHECK_EQ(forwarded_size, own_size);
    }
    buffer_free(&native);
    buffer_free(&block);
}
