// Processes that share a simulated GPU's VRAM.
//@ vram-mib: 256
//@ env: LIBOMPTARGET_HEAP_SIZE=1048576
#include <harness.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static constexpr size_t OVER_HALF = 130 << 20;

// The other process allocates, sends the block's IPC handle, and waits to be killed.
[[noreturn]] static void be_the_other_process() {
    void *block;
    hipIpcMemHandle_t handle;
    CHECK_HIP(hipMalloc(&block, OVER_HALF));
    CHECK_HIP(hipIpcGetMemHandle(&handle, block));
    CHECK_EQ(write(STDIN_FILENO, &handle, sizeof handle), sizeof handle);
    FAIL("the first process ended: %zd", read(STDIN_FILENO, &handle, 1));
}

static pid_t start_the_other_process(const char *name, hipIpcMemHandle_t *handle) {
    if (getenv("IS_THE_OTHER_PROCESS"))
        be_the_other_process();
    int ends[2];
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    setenv("IS_THE_OTHER_PROCESS", "1", 1);
    const pid_t other = fork();
    if (other == 0) {
        dup2(ends[1], STDIN_FILENO);
        execl("/proc/self/exe", "other", name, nullptr);
        _exit(1);
    }
    close(ends[1]);
    CHECK_EQ(read(ends[0], handle, sizeof *handle), sizeof *handle);
    return other;
}

static void end(pid_t process) {
    CHECK_EQ(kill(process, SIGKILL), 0);
    CHECK_EQ(waitpid(process, nullptr, 0), process);
}

static bool has_room() {
    size_t available, total;
    CHECK_HIP(hipMemGetInfo(&available, &total));
    void *block = nullptr;
    const bool allocated = hipMalloc(&block, OVER_HALF) == hipSuccess;
    CHECK_EQ(available >= OVER_HALF, allocated);
    CHECK_HIP(hipFree(block));
    return allocated;
}

//@ shared-vram[shared]
//@ variant: shared
//@ variant: apart
//@ only: hip7.2|shared
//@ only: hip5.7|hip7.2
CASE(another_process_uses_up_shared_vram_until_it_dies) {
    hipIpcMemHandle_t handle;
    const pid_t other =
        start_the_other_process("another_process_uses_up_shared_vram_until_it_dies", &handle);
    CHECK_EQ(has_room(), !getenv("SIMGPU_SHARED_VRAM"));
    end(other);
    CHECK(has_room());
}

//@ shared-vram
//@ only: hip7.2
CASE(an_import_holds_shared_vram_after_its_exporter_dies) {
    hipIpcMemHandle_t handle;
    const pid_t other =
        start_the_other_process("an_import_holds_shared_vram_after_its_exporter_dies", &handle);
    void *imported;
    CHECK_HIP(hipIpcOpenMemHandle(&imported, handle, hipIpcMemLazyEnablePeerAccess));
    end(other);
    CHECK(!has_room());
    CHECK_HIP(hipIpcCloseMemHandle(imported));
    CHECK(has_room());
}
