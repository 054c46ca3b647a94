// Every way in which OpenMP hands out device memory.
//@ compilers: clang gcc
//@ part: maps.cpp globals.cpp host.cpp
#include <exercise.h>
#include <harness.h>

//@ origins: target_alloc interior map map_addr mapped_ptr global omp_alloc llvm_device acc_malloc
//@ bars: small large
//@ without-shim[large !interior !map_addr !mapped_ptr]: fails
CASE(device_memory) {
    const Buffer buffer(1200);
    exercise_device_memory(buffer.data, buffer.size, 5);
    CHECK_SAME(buffer.read(), pattern(buffer.size, 5));
    if (buffer.exact_bounds)
        check_bounds(buffer.base, buffer.block_size);
    else
        check_enclosed(buffer.data, buffer.size);
}

// From one byte, over LLVM's cached sizes and the pieces of one of ROCr's blocks, to many blocks.
//@ origins: target_alloc
CASE(sizes) {
    for (const size_t size : {1, 100, 4096, 8192, 8193, (2 << 20) - 1, 2 << 20, (64 << 20) + 1}) {
        const Buffer buffer(size);
        unsigned char seen = 0;
        CHECK_HIP(hipMemset(buffer.data, 0x3c, 1));
        CHECK_HIP(hipMemcpy(buffer.data + size - 1, buffer.data, 1, hipMemcpyDeviceToDevice));
        buffer_read(&buffer, size - 1, &seen, 1);
        CHECK_EQ(seen, 0x3c);
        check_bounds(buffer.base, size);
    }
}
