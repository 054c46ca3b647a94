/* The main job and the API, for the tests that put the shim in unusual company. */
//@ compilers: clang gcc
//@ flags: -D_GNU_SOURCE
#include <exercise.h>
#include <harness.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 8 << 20 };

static void print_activity(void *library) {
    int (*check_active)(void) = dlsym(library, "omphip_check_active");
    const char *(*last_message)(void) = dlsym(library, "omphip_last_message");
    const int status = check_active();
    printf("status %d %s\n", status, last_message());
    fflush(stdout);
}

//@ only: hip7.2
CASE(one_life) {
    const char *second_copy = getenv("SECOND_COPY");
    if (getenv("SECOND_HIP"))
        CHECK(dlopen(getenv("SECOND_HIP"), RTLD_NOW) != NULL);
    struct buffer buffer = buffer_allocate(SIZE, ORIGIN_TARGET_ALLOC, 0);
    exercise_device_memory(buffer.data, 1000, 0);
    const uint64_t with_block = SIMULATOR(simgpu_count)(0, SIMGPU_VRAM_IN_USE);
    buffer_free(&buffer);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_LE(SIMULATOR(simgpu_count)(0, SIMGPU_VRAM_IN_USE), with_block - SIZE / 2);
    print_activity(second_copy ? dlopen(second_copy, RTLD_NOW) : RTLD_DEFAULT);
}

/* Only what works without omphip too, on a large BAR. */
static void copy_there_and_back(void) {
    struct buffer buffer = buffer_allocate(SIZE, ORIGIN_TARGET_ALLOC, 0);
    int value = 42, seen = 0;
    CHECK_HIP(hipMemcpy(buffer.data, &value, sizeof value, hipMemcpyHostToDevice));
    buffer_read(&buffer, 0, &seen, sizeof seen);
    CHECK_EQ(seen, value);
    buffer_free(&buffer);
    print_activity(RTLD_DEFAULT);
}

//@ only: hip7.2
//@ bars: large
CASE(plain_copy) { copy_there_and_back(); }

//@ only: hip7.2
//@ bars: large
//@ preload: moved_slots.cpp shim
//@ stdout: untouched
//@ stderr-once: tool table has a layout that omphip does not know
//@ misuse
CASE(a_table_whose_slots_have_moved_is_left_alone) { copy_there_and_back(); }
