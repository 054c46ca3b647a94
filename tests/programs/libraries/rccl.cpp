// The real RCCL between two GPUs of one process. The simulator has no PCI bus, so RCCL reads the
// machine's layout from a file. It offers peer access over PCIe only with fine-grained memory.
//@ needs: rccl simulator
//@ link: -lrccl
//@ env: NCCL_TOPO_FILE=${ROOT}/tests/programs/libraries/two-gpus.xml HSA_FORCE_FINE_GRAIN_PCIE=1
//@ env: STACK_NETWORK=loopback NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1
#include "numbers.h"

#include <rccl/rccl.h>

#include <memory>

#define CHECK_RCCL(...) CHECK_EQ(__VA_ARGS__, ncclSuccess)

namespace {

constexpr int COUNT = 1500;

struct Rank {
    const int gpu;
    const ncclComm_t ring;
    const Numbers own = numbers(COUNT, gpu + 1);
    const Buffer sent{bytes_of(own), selected_origin(), gpu};
    const Buffer received{sent.size, selected_origin(), gpu};
    hipStream_t stream = nullptr;

    Rank(int gpu, ncclComm_t ring) : gpu(gpu), ring(ring) { CHECK_HIP(hipStreamCreate(&stream)); }
    ~Rank() {
        CHECK_HIP(hipStreamDestroy(stream));
        CHECK_RCCL(ncclCommDestroy(ring));
    }
};

} // namespace

// Each GPU's kernel waits for the other's, so a wait that omphip added between them would hang.
//@ origins: map
//@ gpus: 2
//@ bars: large
//@ variant: default
//@ variant: checker OMPHIP_CHECK=1 OMPHIP_ERROR_EXITCODE=1
//@ only: default|map
//@ stderr-not[checker]: race
//@ shim-may-print[checker]
//@ without-shim[default]: passes
CASE(reduction_and_exchange) {
    ncclComm_t rings[2];
    CHECK_RCCL(ncclCommInitAll(rings, 2, nullptr));
    std::unique_ptr<Rank> ranks[2];
    for (int gpu = 0; gpu < 2; ++gpu) {
        CHECK_HIP(hipSetDevice(gpu));
        ranks[gpu] = std::make_unique<Rank>(gpu, rings[gpu]);
    }
    const auto together = [&](const char *step, auto enqueue, auto expected) {
        CHECK_RCCL(ncclGroupStart());
        for (const auto &rank : ranks)
            enqueue(*rank);
        CHECK_RCCL(ncclGroupEnd());
        for (const auto &rank : ranks) {
            CHECK_HIP(hipSetDevice(rank->gpu));
            check_holds(rank->received, expected(*rank), step);
        }
    };

    Numbers sums = ranks[0]->own;
    for (int i = 0; i < COUNT; ++i)
        sums[i] += ranks[1]->own[i];
    const auto reduce = [](const Rank &rank) {
        CHECK_RCCL(ncclAllReduce(rank.sent.data, rank.received.data, COUNT, ncclDouble, ncclSum,
                                 rank.ring, rank.stream));
    };
    together("ncclAllReduce", reduce, [&](const Rank &) { return sums; });

    const auto exchange = [](const Rank &rank) {
        const int other = 1 - rank.gpu;
        CHECK_RCCL(ncclSend(rank.sent.data, COUNT, ncclDouble, other, rank.ring, rank.stream));
        CHECK_RCCL(ncclRecv(rank.received.data, COUNT, ncclDouble, other, rank.ring, rank.stream));
    };
    together("ncclSend and ncclRecv", exchange, [&](const Rank &rank) { return ranks[1 - rank.gpu]->own; });
}
