// IPC handles of OpenMP memory between two processes, on the stacks with no MPI too.
//@ compilers: clang gcc
#include "sharing.h"

#include <cstdlib>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// The second process finds its end of the socket pair on standard input.
static int line = STDIN_FILENO;

static int my_rank() { return line == STDIN_FILENO; }

static void trade(void *bytes, size_t size) {
    CHECK_EQ(write(line, bytes, size), size);
    CHECK_EQ(recv(line, bytes, size, MSG_WAITALL), size);
}

// A runtime does not survive fork, so the second process is this program, started again.
static void in_two_processes(const char *name, void (*work)()) {
    if (getenv("SECOND_PROCESS"))
        return work();
    int ends[2];
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    setenv("SECOND_PROCESS", "1", 1);
    if (getenv("ROCR_VISIBLE_DEVICES"))
        setenv("ROCR_VISIBLE_DEVICES", "1", 1);
    char program[] = "/proc/self/exe";
    char *arguments[] = {program, const_cast<char *>(name), nullptr};
    pid_t second;
    CHECK_EQ(posix_spawn(&second, program, &actions, nullptr, arguments, environ), 0);
    close(ends[1]);
    line = ends[0];
    work();
    int status;
    CHECK_EQ(waitpid(second, &status, 0), second);
    CHECK_EQ(status, 0);
}

// A piece of one of ROCr's shared blocks, which has a neighbour, and a block of its own.
static void exchange_small_and_large() {
    Buffer neighbour(pattern(1000), selected_origin(), my_device());
    exchange_halos(1000, 0);
    exchange_halos(3 << 20, 1);
    CHECK_SAME(neighbour.read(), pattern(1000));
}

//@ origins: target_alloc map
//@ bars: small large
//@ gpus[large]: 2
//@ only: clang|small
//@ without-shim[clang target_alloc]: fails
//@ support: IPC handles between two processes
CASE(exchange) { in_two_processes("exchange", exchange_small_and_large); }

// Each process sees one GPU, as a batch system arranges it.
//@ origins: target_alloc
//@ bars: large
//@ gpus: 2
//@ env: ROCR_VISIBLE_DEVICES=0
CASE(one_gpu_each) { in_two_processes("one_gpu_each", exchange_small_and_large); }

//@ compilers: clang
//@ needs: simulator
//@ origins: target_alloc
//@ control-fails[hip5.7]: hipIpcCloseMemHandle of HIP 5.7 detaches the wrong address, and leaks
//@ variant: default
//@ variant[hip7.2]: legacy HSA_ENABLE_IPC_MODE_LEGACY=1
//@ control-fails[hip7.2 default]: ROCr 7.2 keeps the dmabuf of a block that was exported, and leaks
CASE(same_sizes) { in_two_processes("same_sizes", reallocate_same_sizes); }

//@ compilers: clang
//@ needs: simulator
//@ origins: target_alloc
//@ vram-mib: 256
//@ env: LIBOMPTARGET_HEAP_SIZE=1048576
//@ control-fails[hip5.7]: hipIpcCloseMemHandle of HIP 5.7 detaches the wrong address, and leaks
//@ variant: default
//@ variant[hip7.2]: legacy HSA_ENABLE_IPC_MODE_LEGACY=1
//@ control-fails[hip7.2 default]: ROCr 7.2 keeps the dmabuf of a block that was exported, and leaks
CASE(new_sizes) { in_two_processes("new_sizes", reallocate_new_sizes); }

// Each block is likely to have the address of the one before, and must not have its memory.
//@ variant: default
//@ variant[hip6.4]: dmabuf HSA_ENABLE_IPC_MODE_LEGACY=0
//@ origins: target_alloc map
CASE(across_free_and_reuse) {
    in_two_processes("across_free_and_reuse", [] {
        for (unsigned round = 0; round < 6; round++)
            exchange_halos(round < 3 ? 3 << 20 : 50000, round);
    });
}

// A global lies in the middle of its code object, which ROCr does not share.
//@ compilers: clang
CASE(global_is_refused) {
    Buffer global(pattern(1000), ORIGIN_GLOBAL);
    hipIpcMemHandle_t handle;
    CHECK_STATUS(hipIpcGetMemHandle(&handle, global.base), hipErrorInvalidValue);
    CHECK_SAME(global.read_in_region(), pattern(1000));
}

// A handle opens at the start of its block, and GCC packs these arrays into one.
CASE(a_handle_is_of_its_own_array_or_is_refused) {
    Bytes first(1 << 16), second(1 << 16);
    unsigned char *a = first.data(), *b = second.data();
#pragma omp target data map(to : a[0 : 1 << 16], b[0 : 1 << 16]) use_device_ptr(a, b)
    for (unsigned char *array : {a, b}) {
        void *base = nullptr;
        size_t size = 0;
        hipIpcMemHandle_t handle;
        CHECK_HIP(hipMemGetAddressRange(&base, &size, array));
        CHECK_STATUS(hipIpcGetMemHandle(&handle, array), base == array ? hipSuccess : hipErrorInvalidValue);
    }
}
