/* Maps 64 KiB, and makes the HIP calls that its arguments name, each from a line of its own. With
 * no argument it makes them all. It exits with 1 if a call is refused. */

//@ flags: -g -fno-optimize-sibling-calls

#include <hip/hip_runtime_api.h>
#include <stdbool.h>
#include <string.h>

enum { SIZE = 64 << 10, PART = 8 << 10 };

static char mapped[SIZE], pageable[PART];

#pragma omp begin declare target
int setting = 1;
#pragma omp end declare target

static int argument_count;
static char **arguments;

static bool wanted(const char *name) {
    for (int index = 1; index < argument_count; index++)
        if (strcmp(arguments[index], name) == 0)
            return true;
    return argument_count == 1;
}

static int make_calls(char *block) {
    void *pinned, *native;
    hipIpcMemHandle_t handle;
    int status = hipHostMalloc(&pinned, PART, 0) | hipMalloc(&native, PART);
    status |= hipMemset(native, 0, PART);
    for (volatile int round = 0; round < 3 && wanted("fill"); round++)
        status |= hipMemset(block, 1, PART); /* fill */
    if (wanted("in"))
        status |= hipMemcpy(block, pageable, PART, hipMemcpyHostToDevice); /* in */
    if (wanted("out"))
        status |= hipMemcpyAsync(pageable, block, PART, hipMemcpyDeviceToHost, 0); /* out */
    if (wanted("pinned"))
        status |= hipMemcpy(pinned, block, PART, hipMemcpyDeviceToHost); /* pinned */
    if (wanted("native"))
        status |= hipMemcpy(native, block, PART, hipMemcpyDefault); /* native */
    if (wanted("symbol"))
        status |= hipMemcpyToSymbol(&setting, pageable, 4, 0, hipMemcpyHostToDevice); /* symbol */
    if (wanted("ipc"))
        status |= hipIpcGetMemHandle(&handle, block); /* ipc */
    return status | hipDeviceSynchronize() | hipHostFree(pinned) | hipFree(native);
}

int main(int argc, char **argv) {
    argument_count = argc;
    arguments = argv;
    char *block = mapped;
    int status;
#pragma omp target data map(tofrom : block[0 : SIZE]) use_device_ptr(block)
    {
#pragma omp target is_device_ptr(block)
        block[0] = (char)setting;
        status = make_calls(block);
    }
    return status != 0;
}
