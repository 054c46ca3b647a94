// Prints, for each Async fill or copy, what it does on a stream that is busy:
//   early     it returns while the stream is still held
//   complete  it returns once its work is done
//   drains    it waits for the earlier work, and perhaps not for its own
//   refused, wrong, crashes
// Arguments: `openmp` or `control`; a file that names cells, one on each line; how many cells to
// skip, after a crash; and `only`, to leave out the cells that the file does not name. The named
// ones are given far longer to return.
//@ source: cells.cpp variable.hip ../hazards/hold.c
//@ flags: -D_GNU_SOURCE
#include "../hazards/hold.h"
#include "cells.h"

#include <fstream>
#include <set>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

// On a small BAR the CPU cannot reach VRAM. The pages that it tries are lent to it for one cell.
void *volatile lent[64];
volatile int lent_count;

void lend_page(int, siginfo_t *fault, void *) {
    void *page = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(fault->si_addr) & ~4095ul);
    const int index = __atomic_fetch_add(&lent_count, 1, __ATOMIC_RELAXED);
    if (index >= 64 || mprotect(page, 4096, PROT_READ | PROT_WRITE) != 0)
        abort();
    lent[index] = page;
}

bool has_crashed() {
    const int count = __atomic_exchange_n(&lent_count, 0, __ATOMIC_RELAXED);
    for (int index = 0; index < count; index++)
        CHECK_EQ(mprotect(lent[index], 4096, PROT_NONE), 0);
    return count > 0;
}

// The first byte of an end, without HIP.
void store(const End &end, char value) {
    if (end.data && end.device < 0)
        *end.data = value;
    else if (end.data)
        copy_to_device(end.data, &value, 1, end.device);
}

bool has_arrived(const Cell &cell, char value) {
    const End &end = cell.target;
    if (!end.data || (!cell.source.data && !cell.source.name.empty()))
        return true;
    char found = 0;
    if (end.device < 0)
        found = *static_cast<volatile char *>(end.data);
    else
        copy_from_device(&found, end.data, 1, end.device);
    return found == value;
}

void settle() {
    for (int device = omp_get_num_devices() - 1; device >= 0; device--) {
        CHECK_HIP(hipSetDevice(device));
        CHECK_HIP(hipDeviceSynchronize());
    }
    (void)hipGetLastError();
}

bool seeks_work_ahead;

const char *measure(const Cell &cell, hipStream_t stream, char value, bool is_patient,
                    const std::function<hipError_t()> &call) {
    // A first call can load kernels and allocate, which would look like a wait.
    store(cell.source, value);
    const hipError_t status = call();
    settle();
    if (has_crashed())
        return "crashes";
    if (status != hipSuccess)
        return "refused";
    if (!has_arrived(cell, value))
        return "wrong";
    store(cell.target, 0);
    hold_stream(stream);
    release_after_waiting(is_patient ? 1000 : 3);
    CHECK_HIP(call());
    const bool has_waited = !is_held(), is_done = has_waited && has_arrived(cell, value);
    // The CPU can also work ahead of the stream. So can another GPU, but that is a race.
    const bool is_ahead = !has_waited && seeks_work_ahead && cell.target.data &&
                          cell.source.data && has_arrived(cell, value) && is_held();
    end_hold();
    settle();
    return is_done || is_ahead ? "complete" : has_waited ? "drains" : "early";
}

hipError_t capture(const Cell &cell, hipStream_t stream, int value, hipGraph_t *graph) {
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    const hipError_t queued = cell.queue(stream, value), ended = hipStreamEndCapture(stream, graph);
    return queued != hipSuccess ? queued : ended;
}

// HIP launches a graph in another way when its nodes are not in one line.
void add_branch(hipGraph_t graph) {
    static const Buffer scratch(64, ORIGIN_HIP_MALLOC);
    hipMemsetParams fill{};
    fill.dst = scratch.data;
    fill.elementSize = fill.height = 1;
    fill.width = scratch.size;
    hipGraphNode_t node;
    CHECK_HIP(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
}

} // namespace

int main(int argc, char **argv) {
    CHECK(argc >= 4);
    int to_skip = atoi(argv[3]);
    struct sigaction action = {};
    action.sa_sigaction = lend_page;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    std::set<std::string> named;
    std::ifstream file(argv[2]);
    for (std::string line; std::getline(file, line);)
        named.insert(line);

    region_fill(Buffer(1).data, 0, 1, 0);
    hipStream_t stream;
    CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    const bool is_control = argv[1] == std::string("control");
    seeks_work_ahead = !is_control && !shim_is_on() && omp_get_num_devices() == 1;
    char value = 0;
    for (const Cell &cell : all_cells(is_control))
        for (const std::string way : {"stream", "captured", "node", "forked"}) {
            const std::string name = way + " " + cell.name;
            const bool is_named = named.count(name);
            const bool has_node = way == "node" || way == "forked";
            if ((way == "captured" && !cell.is_captured) || (has_node && !cell.add_node) ||
                (argc > 4 && !is_named) || to_skip-- > 0)
                continue;
            printf("%s\t", name.c_str());
            fflush(stdout);
            value = value % 100 + 1;
            hipGraph_t graph = nullptr;
            hipGraphExec_t launchable = nullptr;
            hipError_t built = hipSuccess;
            if (way == "captured")
                built = capture(cell, stream, value, &graph);
            if (has_node) {
                CHECK_HIP(hipGraphCreate(&graph, 0));
                built = cell.add_node(graph, value);
            }
            if (way == "forked")
                add_branch(graph);
            if (way != "stream" && built == hipSuccess)
                built = hipGraphInstantiate(&launchable, graph, nullptr, nullptr, 0);
            const char *verdict = measure(cell, stream, value, is_named, [&] {
                if (way == "stream")
                    return cell.queue(stream, value);
                return built == hipSuccess ? hipGraphLaunch(launchable, stream) : built;
            });
            puts(verdict);
        }
    // HIP can hang at exit once it has been asked about unknown memory on a second GPU.
    fflush(stdout);
    _exit(0);
}
