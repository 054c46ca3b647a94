// The simulated driver under the real runtimes, with HIP's own memory.
//@ needs: simulator
//@ part: apu.cpp clocks.cpp shared_vram.cpp
//@ source: wall_clock.hip
#include <harness.h>

#include <fstream>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t count(simgpu_counter counter, int gpu = 0) {
    return SIMULATOR(simgpu_count)(gpu, counter);
}

// The wait status of a child that does the work and exits.
template <class Work> static int status_of(Work work) {
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

//@ gpus: 2
CASE(work_is_counted_on_the_gpu_that_does_it) {
    constexpr size_t SIZE = 64 << 10;
    Buffer buffer(SIZE, ORIGIN_HIP_MALLOC, 1);
    CHECK_HIP(hipSetDevice(1));
    const auto fill = [&] {
        CHECK_HIP(hipMemset(buffer.data, 7, SIZE));
        CHECK_HIP(hipDeviceSynchronize());
    };
    fill();
    const uint64_t kernels = count(SIMGPU_DISPATCHES, 1), written = count(SIMGPU_BYTES_WRITTEN, 1);
    const uint64_t elsewhere = count(SIMGPU_BYTES_WRITTEN, 0);
    fill();
    CHECK_EQ(count(SIMGPU_DISPATCHES, 1) - kernels, 1);
    CHECK_EQ(count(SIMGPU_BYTES_WRITTEN, 1) - written, SIZE);
    CHECK_EQ(count(SIMGPU_BYTES_WRITTEN, 0), elsewhere);
    CHECK_GE(count(SIMGPU_QUEUES_CREATED, 1), 1);
    CHECK_SAME(buffer.read(), Bytes(SIZE, 7));
}

//@ vram-mib: 128
//@ env: LIBOMPTARGET_HEAP_SIZE=1048576
CASE(vram_is_capped) {
    constexpr size_t OVER_HALF = 66 << 20;
    void *first, *second;
    CHECK_HIP(hipMalloc(&first, OVER_HALF));
    CHECK_GE(count(SIMGPU_VRAM_IN_USE), OVER_HALF);
    CHECK_STATUS(hipMalloc(&second, OVER_HALF), hipErrorOutOfMemory);
    CHECK_HIP(hipFree(first));
    CHECK_THAT(count(SIMGPU_VRAM_IN_USE), <, OVER_HALF);
    CHECK_HIP(hipMalloc(&second, OVER_HALF));
}

//@ misuse
CASE(a_held_kernel_blocks_only_its_queue) {
    Buffer held(pattern(256), ORIGIN_HIP_MALLOC), other(256, ORIGIN_TARGET_ALLOC);
    hipStream_t stream;
    CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    CHECK_HIP(hipMemsetAsync(held.data, 1, 256, stream));
    CHECK_HIP(hipStreamSynchronize(stream));

    SIMULATOR(simgpu_hold_kernels)(0, 1);
    CHECK_HIP(hipMemsetAsync(held.data, 2, 256, stream));
    while (count(SIMGPU_KERNELS_HELD) == 0)
        usleep(1000);
    region_copy(other.data, held.data, 256, 0);
    CHECK_SAME(other.read(), Bytes(256, 1));
    CHECK_STATUS(hipStreamQuery(stream), hipErrorNotReady);

    SIMULATOR(simgpu_release_kernels)(0);
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_SAME(held.read(), Bytes(256, 2));
}

//@ bars: small large
//@ status[small]: 139
//@ only: hip5.2|hip7.2
CASE(the_cpu_reaches_vram_only_through_a_large_bar) {
    Buffer buffer(pattern(256), ORIGIN_HIP_MALLOC);
    CHECK_EQ(*static_cast<volatile unsigned char *>(buffer.data), pattern(256)[0]);
}

//@ gpus: 2
//@ bars: large
//@ only: hip7.2
CASE(vram_is_listed_as_a_mapping_of_its_render_node) {
    Buffer buffer(4 << 20, ORIGIN_HIP_MALLOC, 1);
    std::ifstream maps("/proc/self/maps");
    std::string line;
    while (std::getline(maps, line) &&
           std::stoul(line.substr(line.find('-') + 1), nullptr, 16) <= uintptr_t(buffer.data)) {
    }
    CHECK_NE(line.find(" /dev/dri/renderD129"), std::string::npos);
}

//@ status: 134
//@ stderr: simgpu: GPU 0: GPU memory fault: write to
//@ stderr: access fault by GPU
//@ misuse
CASE(a_kernel_faults_on_memory_that_is_not_mapped) {
    static unsigned char pageable[256];
    region_fill(pageable, 7, sizeof pageable, 0);
}

//@ only: hip5.2|hip7.2
CASE(children_leave_the_parents_gpu_alone) {
    Buffer buffer(pattern(256), ORIGIN_HIP_MALLOC);
    CHECK_EQ(status_of([] { CHECK_EQ(count(SIMGPU_VRAM_IN_USE), 0); }), 0);
    CHECK_EQ(status_of([] {
                 const char *inert = "! { ls -l /proc/$$/fd; cat /proc/$$/task/*/comm; } | grep simgpu";
                 execlp("sh", "sh", "-c", inert, nullptr);
                 _exit(1);
             }),
             0);
    CHECK_SAME(buffer.read_in_region(), pattern(256));
}
