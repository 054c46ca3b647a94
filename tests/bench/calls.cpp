// The cost of a call on memory that is already settled.
#include "measure.h"

#include <atomic>
#include <pthread.h>
#include <thread>

#pragma omp begin declare target
int used_variable[8], unused_variable[8];
char long_variable[3000];
#pragma omp end declare target

const void *empty_kernel();

namespace {

constexpr size_t block_size = 256;

struct Series {
    const char *name;
    bool through_wrapper;
    const std::vector<void *> *blocks;
};

/* Each series has blocks of its own, so that none finds them warmer in the caches. The kinds are
   mixed at random: in a fixed order, some would always lie better in HIP's tree and heap. */
struct Blocks {
    std::vector<void *> native, control, adopted, foreign, unadopted;
    std::string name;
    std::mt19937 mix;

    void grow_to(size_t count, size_t size = block_size) {
        name = std::to_string(count) + " blocks" + (size == block_size ? "" : " of " + size_name(size));
        std::vector<void *> *kinds[] = {&native, &control, &adopted, &foreign, &unadopted};
        while (native.size() < count) {
            std::shuffle(std::begin(kinds), std::end(kinds), mix);
            for (std::vector<void *> *kind : kinds) {
                const bool is_openmp = kind == &adopted || kind == &unadopted;
                void *block = is_openmp ? openmp_alloc(size) : native_alloc(size);
                kind->push_back(kind == &adopted ? meet_hip(block) : block);
            }
        }
    }

    std::vector<Series> series() const {
        std::vector<Series> all = {{"native", false, &native},
                                   {"control", false, &control},
                                   {"omphip", true, &adopted},
                                   {"foreign", true, &foreign}};
        if (stock_hip_takes_openmp_memory())
            all.push_back({"stock", false, &unadopted});
        return all;
    }
};

/* Each round gives every series a turn, in a new order and on newly drawn blocks. */
template <class Turn>
void compare(const std::string &call, const Blocks &blocks, unsigned threads, int rounds,
             size_t calls, Turn turn) {
    const std::string measure = call + ", " + blocks.name + ", " +
                                (threads == 1 ? "1 thread" : std::to_string(threads) + " threads");
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, threads);
    const auto meet = [&] { pthread_barrier_wait(&barrier); };
    const auto work = [&](unsigned thread) {
        std::mt19937 order(1), draw(thread + 2);
        std::vector<Series> all = blocks.series();
        std::vector<void *> drawn(calls);
        for (int round = 0; round < rounds; ++round) {
            std::shuffle(all.begin(), all.end(), order);
            for (const Series &series : all) {
                for (void *&block : drawn)
                    block = (*series.blocks)[draw() % series.blocks->size()];
                sample(measure, series.name, turn(thread, series.through_wrapper, drawn, meet));
            }
        }
    };
    std::vector<std::thread> others;
    for (unsigned thread = 1; thread < threads; ++thread)
        others.emplace_back(work, thread);
    work(0);
    for (std::thread &other : others)
        other.join();
    pthread_barrier_destroy(&barrier);
}

void queries(const Blocks &blocks, unsigned threads) {
    const auto direct = DIRECT(hipPointerGetAttributes), wrapped = WRAPPED(hipPointerGetAttributes);
    const auto turn = [&](unsigned, bool wrap, const std::vector<void *> &drawn, auto meet) {
        const auto query = wrap ? wrapped : direct;
        hipPointerAttribute_t attributes;
        int failed = 0;
        meet();
        const double took =
            time_each(drawn.size(), [&](size_t at) { failed |= query(&attributes, drawn[at]); });
        CHECK_EQ(failed, 0);
        return took;
    };
    compare("query", blocks, threads, 150, 4000, turn);
}

/* The simulated GPU is held, so that it takes no CPU from the threads that enqueue. HIP 5.2 waits
   for the GPU every few fills, so there it has to run. */
template <class Enqueue> void enqueues(const char *call, const Blocks &blocks, unsigned threads, Enqueue enqueue) {
    std::vector<hipStream_t> streams(threads);
    for (hipStream_t &stream : streams)
        CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    // The first one loads its code, for which ROCr may wait for a kernel of its own.
    CHECK_HIP(enqueue(false, blocks.native[0], streams[0]));
    CHECK_HIP(hipStreamSynchronize(streams[0]));
    const auto turn = [&](unsigned thread, bool wrap, const std::vector<void *> &drawn, auto meet) {
        const bool hold = thread == 0 && on_simulator() && HIP_AT_LEAST(5, 5);
        int failed = 0;
        if (hold)
            SIMULATOR(simgpu_hold_kernels)(SIMGPU_ALL_GPUS, SIMGPU_ALL_KERNELS);
        meet();
        const double took = time_each(
            drawn.size(), [&](size_t at) { failed |= enqueue(wrap, drawn[at], streams[thread]); });
        meet();
        if (hold)
            SIMULATOR(simgpu_release_kernels)(SIMGPU_ALL_GPUS);
        CHECK_EQ(failed, 0);
        CHECK_HIP(hipStreamSynchronize(streams[thread]));
        meet();
        return took;
    };
    compare(call, blocks, threads, 400, 24, turn);
    for (hipStream_t stream : streams)
        CHECK_HIP(hipStreamDestroy(stream));
}

void fills(const Blocks &blocks, unsigned threads) {
    const decltype(&hipMemsetAsync) fill[] = {DIRECT(hipMemsetAsync), WRAPPED(hipMemsetAsync)};
    enqueues("fill enqueue", blocks, threads,
             [&](bool wrap, void *block, hipStream_t stream) { return fill[wrap](block, 1, 16, stream); });
}

/* Such a copy returns early without omphip too, which omphip has to find out for each. */
void copies(const Blocks &blocks, unsigned threads) {
    const decltype(&hipMemcpyAsync) copy[] = {DIRECT(hipMemcpyAsync), WRAPPED(hipMemcpyAsync)};
    void *const other = native_alloc(block_size);
    enqueues("copy enqueue", blocks, threads, [&](bool wrap, void *block, hipStream_t stream) {
        return copy[wrap](other, block, 16, hipMemcpyDeviceToDevice, stream);
    });
}

void launches(const Blocks &blocks, unsigned threads) {
    const decltype(&hipLaunchKernel) launch[] = {DIRECT(hipLaunchKernel), WRAPPED(hipLaunchKernel)};
    enqueues("kernel launch", blocks, threads, [&](bool wrap, void *block, hipStream_t stream) {
        void *arguments[] = {&block};
        return launch[wrap](empty_kernel(), 1, 1, arguments, 0, stream);
    });
}

void calls_among(size_t count) {
    Blocks blocks;
    blocks.grow_to(count);
    for (unsigned threads : {1, 2})
        queries(blocks, threads);
    for (unsigned threads : {1, 2})
        fills(blocks, threads);
    if (count <= 16)
        for (unsigned threads : {1, 2}) {
            copies(blocks, threads);
            launches(blocks, threads);
        }
}

} // namespace

CASE(calls_among_few) { calls_among(16); }
CASE(calls_among_some) { calls_among(1000); }
CASE(calls_among_many) { calls_among(100000); }

/* The shim keeps large blocks in another form than small ones. A variable shares its page with
   others, which HIP has never met. */
CASE(calls_on_other_shapes) {
    Blocks large, blocks;
    large.grow_to(16, 5 << 20);
    queries(large, 1);
    blocks.grow_to(1);
    blocks.name = "a variable";
    // LLVM 19 loads the variables with the program's first target construct.
#pragma omp target update to(used_variable)
    blocks.adopted = {meet_hip(omp_get_mapped_ptr(used_variable, 0))};
    blocks.unadopted = {omp_get_mapped_ptr(unused_variable, 0)};
    queries(blocks, 1);

    blocks.name = "offsets into a variable";
    char *native = static_cast<char *>(native_alloc(sizeof long_variable));
    char *variable = static_cast<char *>(omp_get_mapped_ptr(long_variable, 0));
    for (std::vector<void *> *kind : {&blocks.native, &blocks.control, &blocks.foreign, &blocks.adopted}) {
        kind->clear();
        for (size_t offset = 0; offset < sizeof long_variable; ++offset)
            kind->push_back((kind == &blocks.adopted ? variable : native) + offset);
    }
    queries(blocks, 1);
}

CASE(calls_among_pages) {
    Blocks blocks;
    for (size_t count : {1000, 20000}) {
        blocks.grow_to(count, 16 << 10);
        queries(blocks, 1);
    }
}

/* The other thread's blocks are too large for LLVM to cache, and never meet HIP. */
CASE(calls_beside_allocations) {
    Blocks blocks;
    blocks.grow_to(16);
    blocks.name += " while another thread allocates";
    std::atomic<bool> is_over{false};
    std::thread other([&] {
        while (!is_over)
            omp_target_free(openmp_alloc(64 << 10), 0);
    });
    queries(blocks, 1);
    is_over = true;
    other.join();
}

/* With XNACK any host address may be a zero-copy map. These calls must not pay for that. */
CASE(calls_with_xnack) {
    Blocks blocks;
    blocks.grow_to(16);
    blocks.name = "XNACK on";
    queries(blocks, 1);
    fills(blocks, 1);
    const decltype(&hipMemcpyAsync) copy[] = {DIRECT(hipMemcpyAsync), WRAPPED(hipMemcpyAsync)};
    const std::vector<char> pageable(64);
    const auto upload = [&](bool wrap, void *block) {
        return [&, wrap, block] { CHECK_HIP(copy[wrap](block, pageable.data(), 64, hipMemcpyHostToDevice, nullptr)); };
    };
    take_turns("small pageable copy, XNACK on",
               {{"native", upload(false, blocks.native[0])},
                {"control", upload(false, blocks.control[0])},
                {"foreign", upload(true, blocks.foreign[0])}},
               20, 1);
}
