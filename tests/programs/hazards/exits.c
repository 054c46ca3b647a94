/* The ways in which a process ends. The scenario `two_hundred_exits` repeats them. */
//@ origins: target_alloc
//@ only: clang|target_alloc
#include "hold.h"
#include "steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct buffer kept;

/* Leaves one block adopted and one parked, and a kernel in flight with a fill queued behind it. */
static void leave_work_unfinished(void) {
    struct buffer freed = new_buffer(2 * UNCACHED);
    kept = new_buffer(UNCACHED);
    use(&freed, 1);
    buffer_free(&freed);
    hold_stream(NULL);
    CHECK_HIP(hipMemsetAsync(kept.data, 2, TOUCHED, NULL));
}

static void *exit_while_held(void *nothing) {
    release_when_waited_for();
    exit(0);
    return nothing;
}

static void *work_and_exit(void *nothing) {
    leave_work_unfinished();
    return exit_while_held(nothing);
}

//@ misuse
CASE(return_with_parked_blocks_and_a_running_kernel) {
    leave_work_unfinished();
    release_when_waited_for();
}

//@ misuse
CASE(exit_from_a_thread) {
    leave_work_unfinished();
    join_thread(start_thread(exit_while_held, NULL));
    FAIL("the process went on after exit");
}

//@ misuse
//@ control-fails[hip6.3|hip6.4]: HIP 6.3 and 6.4 crash in exit() on a second thread that has called HIP
CASE(exit_from_the_thread_that_used_hip) {
    join_thread(start_thread(work_and_exit, NULL));
    FAIL("the process went on after exit");
}

/* The capture puts the release off, so omphip starts its thread and does not wait for it. */
//@ only: hip>=6.4 target_alloc
//@ preload: shim late_thread.c
//@ stdout: the thread has had its turn
CASE(omphips_thread_first_runs_after_hip_has_gone) {
    hipStream_t stream;
    hipGraph_t graph;
    CHECK_HIP(hipStreamCreate(&stream));
    kept = new_buffer(UNCACHED);
    use(&kept, 1);
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    buffer_free(&kept);
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
}

/* An export over dmabuf starts a thread of ROCr's, which must end before ROCr does. GCC never shuts ROCr down. */
//@ only: hip>=6.4 clang
//@ env: HSA_ENABLE_IPC_MODE_LEGACY=0
//@ preload: shim late_ipc_server.c
//@ stdout: the server has ended
CASE(after_an_ipc_export) {
    hipIpcMemHandle_t handle;
    kept = new_buffer(UNCACHED);
    CHECK_HIP(hipIpcGetMemHandle(&handle, kept.data));
    buffer_free(&kept);
}

static void free_kept(void) {
    check_holds(&kept, 3);
    buffer_free(&kept);
    puts("freed at exit");
}

/* The handler is younger than HIP's own, so HIP is still whole when it runs. */
//@ stdout: freed at exit
CASE(free_in_an_exit_handler) {
    kept = new_buffer(UNCACHED);
    use(&kept, 3);
    atexit(free_kept);
}

/* What a static object does. Its handler is older than HIP's, so it runs after HIP's teardown. */
__attribute__((constructor)) static void construct(int argc, char **argv) {
    if (argc < 2 || strcmp(argv[1], "use_before_main_and_free_after_hip_has_gone") != 0)
        return;
    kept = new_buffer(UNCACHED);
    atexit(free_kept);
    use(&kept, 3);
}

//@ stdout: freed at exit
CASE(use_before_main_and_free_after_hip_has_gone) { check_record(&kept); }
