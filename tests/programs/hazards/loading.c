/* Libraries that come and go. Constructors and destructors run under the loader's lock. */
//@ library: resident.cpp
#include "resident.h"
#include "steps.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *open_resident(void) {
    void *library = dlopen(getenv("LIBRARY_resident"), RTLD_NOW);
    if (!library)
        FAIL("%s", dlerror());
    return library;
}

#ifdef __clang__
/* LLVM 19 reads an unloaded library's image when it registers the next. */
enum { IS_GCC = 0, ROUNDS = __clang_major__ < 20 ? 1 : 3 };
#else
enum { IS_GCC = 1, ROUNDS = 3 };
#endif

static int has_record(void *data) {
    void *base = NULL;
    size_t size = 0;
    return hipMemGetAddressRange(&base, &size, data) == hipSuccess && base == data;
}

/* In the first round, HIP starts under `dlopen`. */
//@ variant: parking OMPHIP_PARK_LIMIT=1G
//@ variant: releasing
//@ without-shim[releasing]: passes
//@ stdout: workspace freed
CASE(a_library_with_device_data_is_loaded_and_unloaded) {
    struct buffer own = buffer_allocate(TOUCHED, ORIGIN_GLOBAL, 0);
    for (int round = 0; round < ROUNDS; round++) {
        void *library = open_resident();
        __typeof__(&resident_device_array) device_array = dlsym(library, "resident_device_array");
        unsigned char *const data = device_array();
        const struct buffer array = {
            .data = data, .size = RESIDENT_SIZE, .base = data, .block_size = RESIDENT_SIZE,
            .exact_bounds = 1, .origin = ORIGIN_GLOBAL};
        if (shim_is_on()) {
            use(&array, 1);
            /* libgomp keeps one image, so the program's own variables went with the `dlopen`. */
            if (!IS_GCC)
                use(&own, round);
        }
        CHECK_EQ(dlclose(library), 0);
        CHECK_EQ(dlopen(getenv("LIBRARY_resident"), RTLD_NOW | RTLD_NOLOAD), NULL);
        if (round == 1) {
            CHECK_HIP(hipDeviceSynchronize());
            /* LLVM leaves the image on the device until exit. */
            if (shim_is_on())
                CHECK_EQ(has_record(data), !IS_GCC);
        }
    }
    buffer_free(&own);
#ifdef __clang__
    /* With or without the shim, LLVM's exit handler reads the unloaded library's tables. */
    fflush(stdout);
    _exit(0);
#endif
}

static pthread_barrier_t turn;
static int has_helper;

void while_loading(void) {
    if (has_helper) {
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
}

static void *work_while_loading(void *nothing) {
    /* The runtimes take the loader's lock themselves when they first meet a thread. */
    warm_up(0);
    struct buffer buffer = new_buffer(UNCACHED);
    pthread_barrier_wait(&turn);

    pthread_barrier_wait(&turn);
    CHECK_HIP(hipMemsetD8(buffer.data, 7, TOUCHED));
    check_record(&buffer);
    pthread_barrier_wait(&turn);

    check_holds(&buffer, 7);
    buffer_free(&buffer);
    return nothing;
}

/* The constructor waits for the other thread, which must therefore not need the loader's lock. */
//@ origins: target_alloc
//@ only: clang|target_alloc
CASE(first_use_while_another_thread_is_in_dlopen) {
    CHECK_EQ(pthread_barrier_init(&turn, NULL, 2), 0);
    has_helper = 1;
    const pthread_t helper = start_thread(work_while_loading, NULL);
    pthread_barrier_wait(&turn);
    open_resident();
    join_thread(helper);
}
