// Fills and copies on zero-copy maps, whose bytes are compared with a model.
//@ needs: simulator
//@ bars: apu
//@ only: hip>=6
//@ flags: -std=c++17
#include "maps.h"

#include <sys/mman.h>

//@ without-shim: refused
CASE(every_shape_is_done_on_return) {
    with_maps([](Pointer a, Pointer b) {
        const auto run = [](const Trial &trial) {
            trial.start(nullptr);
            trial.check_done();
        };
        each_device_transfer(a, b, run);
        for (auto kind : {hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDefault})
            for (const Transfer &copy : copies(kind)) run({copy, a, b});
        CHECK_HIP(hipMemset(a, 5, SIZE));
        region_add(a, 1, SIZE, 0);
        CHECK_FILLED(a, 6, SIZE);
    });
}

// The source gets its bytes from the held work, so a transfer that ran early would be wrong.
//@ env: OMPHIP_ASYNC=async
CASE(async_calls_return_while_their_stream_is_held) {
    with_maps([](Pointer a, Pointer b) {
        hipStream_t stream = new_stream();
        each_device_transfer(a, b, [=](const Trial &trial) {
            std::memset(trial.from, 0, SIZE);
            {
                Hold hold(stream, [&] { trial.reset(); });
                trial.start(stream);
                trial.check_not_begun();
            }
            trial.check_done();
        });
    });
}

//@ env: OMPHIP_ASYNC=async
CASE(later_work_on_the_gpu_follows_a_fill) {
    with_maps([](Pointer a, Pointer) {
        hipStream_t stream = new_stream();
        Pointer gpu = native();
        {
            Hold hold(stream, [] {});
            CHECK_HIP(hipMemsetAsync(a, 9, SIZE, stream));
            CHECK_HIP(hipMemcpyAsync(gpu, a, SIZE, hipMemcpyDeviceToDevice, stream));
            CHECK_HIP(hipMemsetAsync(a, 1, SIZE, stream));
        }
        CHECK_FILLED(gpu, 9, SIZE);
        CHECK_FILLED(a, 1, SIZE);
    });
}

// By default the copy is HIP's, which would read a pageable source ahead of the stream.
CASE(a_copy_that_waits_follows_a_fill) {
    with_maps([](Pointer a, Pointer) {
        hipStream_t stream = new_stream();
        Pointer gpu = native();
        std::memset(a, 0, SIZE);
        const auto pause = [](void *) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); };
        CHECK_HIP(hipLaunchHostFunc(stream, pause, nullptr));
        CHECK_HIP(hipMemsetAsync(a, 9, SIZE, stream));
        CHECK_HIP(hipMemcpyAsync(gpu, a, SIZE, hipMemcpyDeviceToDevice, stream));
        CHECK_HIP(hipStreamSynchronize(stream));
        CHECK_FILLED(gpu, 9, SIZE);
    });
}

// The pause gives a call that does not wait the time to show it. No pass depends on its length.
//@ without-shim: passes
CASE(copies_that_were_done_on_return_still_are) {
    with_maps([](Pointer a, Pointer b) {
        hipStream_t stream = new_stream();
        for (auto kind : {hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDefault}) {
            const Transfer copy = copies(kind)[0];
            const Trial trial(copy, a, b);
            std::memset(b, 0, SIZE);
            Hold hold(stream, [&] {
                std::this_thread::sleep_for(std::chrono::milliseconds(30));
                trial.reset();
            });
            hold.end();
            trial.start(stream);
            trial.check_done();
        }
        const Transfer copy = copies(hipMemcpyDeviceToDevice)[0];
        const Trial on_idle_stream(copy, a, b);
        on_idle_stream.start(new_stream());
        on_idle_stream.check_done();
    });
}

static hipGraphExec_t instantiate(hipGraph_t graph) {
    hipGraphExec_t executable = nullptr;
    CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

static void check_launches(hipGraphExec_t executable, hipStream_t stream, const Trial &trial) {
    trial.check_not_begun();
    for (int launch = 0; launch < 2; launch++) {
        trial.reset();
        CHECK_HIP(hipGraphLaunch(executable, stream));
        CHECK_HIP(hipStreamSynchronize(stream));
        trial.check_done();
    }
}

//@ without-shim: refused
CASE(captured_calls_run_at_each_launch) {
    with_maps([](Pointer a, Pointer b) {
        hipStream_t stream = new_stream();
        const auto run = [=](const Trial &trial) {
            hipGraph_t graph = nullptr;
            CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
            trial.start(stream);
            CHECK_HIP(hipStreamEndCapture(stream, &graph));
            check_launches(instantiate(graph), stream, trial);
        };
        each_device_transfer(a, b, run);
        for (const Transfer &copy : copies(hipMemcpyDefault)) run({copy, a, b});
    });
}

CASE(nodes_are_added_and_changed) {
    with_maps([](Pointer a, Pointer b) {
        hipStream_t stream = new_stream();
        hipGraph_t graph = nullptr;
        hipGraphNode_t node = nullptr;
        const Transfer fill{"a fill node", {0, WIDTH, HEIGHT, 1, {2, 1}}, {}}, copy{"a copy node", BOX, {}};
        hipMemsetParams params{};
        params.dst = a, params.value = 0x102, params.elementSize = 2;
        params.pitch = PITCH, params.width = WIDTH / 2, params.height = HEIGHT;
        CHECK_HIP(hipGraphCreate(&graph, 0));
        CHECK_HIP(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &params));
        hipGraphExec_t executable = instantiate(graph);
        check_launches(executable, stream, {fill, a, b});
        params.dst = b;
        CHECK_HIP(hipGraphExecMemsetNodeSetParams(executable, node, &params));
        check_launches(executable, stream, {fill, b, a});

        for (Pointer from : {b, native()}) {
            const hipMemcpy3DParms ends = box(a, from, hipMemcpyDeviceToDevice);
            CHECK_HIP(hipGraphCreate(&graph, 0));
            CHECK_HIP(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &ends));
            check_launches(instantiate(graph), stream, {copy, a, from});
        }
    });
}

//@ gpus: 2
CASE(either_gpu_copies_between_a_map_and_both) {
    with_maps([](Pointer map, Pointer) {
        Pointer first = native();
        CHECK_HIP(hipSetDevice(1));
        hipStream_t stream = new_stream();
        for (Pointer gpu : {first, native()})
            for (const Transfer &copy : copies(hipMemcpyDeviceToDevice))
                for (bool is_read : {false, true}) {
                    const Trial trial(copy, is_read ? gpu : map, is_read ? map : gpu);
                    trial.start(stream);
                    CHECK_HIP(hipStreamSynchronize(stream));
                    trial.check_done();
                }
    });
}

CASE(an_array_is_copied_to_and_from_a_map) {
    with_maps([](Pointer a, Pointer b) {
        hipArray_t array = nullptr;
        const hipChannelFormatDesc format = hipCreateChannelDesc(8, 0, 0, 0, hipChannelFormatKindUnsigned);
        CHECK_HIP(hipMallocArray(&array, &format, WIDTH, HEIGHT, 0));
        const Transfer copy{"through an array", {0, WIDTH, HEIGHT, 1, {}}, {}};
        const Trial trial(copy, a, b);
        CHECK_HIP(hipMemcpy2DToArray(array, 0, 0, b, PITCH, WIDTH, HEIGHT, hipMemcpyDeviceToDevice));
        CHECK_HIP(hipMemcpy2DFromArray(a, PITCH, array, 0, 0, WIDTH, HEIGHT, hipMemcpyDeviceToDevice));
        trial.check_done();
    });
}

static void check_is_unknown_to_hip(void *memory) {
    hipPointerAttribute_t attributes{};
    hipIpcMemHandle_t handle;
    CHECK_HIP(hipPointerGetAttributes(&attributes, memory));
    CHECK_EQ(memory_type(&attributes), hipMemoryTypeUnregistered);
    CHECK_NE(hipIpcGetMemHandle(&handle, memory), hipSuccess);
    (void)hipGetLastError();
}

//@ misuse
CASE(hip_keeps_nothing_and_still_refuses_mistakes) {
    with_maps([](Pointer, Pointer) {
        constexpr size_t PAGE = 4096;
        auto page = static_cast<Pointer>(mmap(nullptr, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        CHECK_HIP(hipMemset(page, 1, PAGE));
        CHECK_HIP(hipMemcpy(native(), page, SIZE, hipMemcpyDeviceToDevice));
        check_is_unknown_to_hip(page);
        CHECK_HIP(hipHostRegister(page, PAGE, 0));
        CHECK_HIP(hipMemset(page, 2, PAGE));
        CHECK_HIP(hipHostUnregister(page));
        CHECK_FILLED(page, 2, PAGE);
        CHECK_HIP(hipMemset(page, 3, PAGE));
        CHECK_FILLED(page, 3, PAGE);

        CHECK_NE(hipMemcpy2D(page, 8, page + 512, 8, 16, 2, hipMemcpyDeviceToDevice), hipSuccess);
        CHECK_EQ(mprotect(page + PAGE, PAGE, PROT_NONE), 0);
        CHECK_STATUS(hipMemset(page, 4, PAGE + 1), hipErrorInvalidValue);
        CHECK_FILLED(page, 3, PAGE);
        CHECK_EQ(mprotect(page, PAGE, PROT_NONE), 0);
        CHECK_STATUS(hipMemset(page, 4, PAGE), hipErrorInvalidValue);
    });
}

//@ bars: large apu
//@ variant: switched_off OMPHIP_ZERO_COPY=off
//@ variant: no_xnack HSA_XNACK=0
//@ misuse
CASE(pageable_memory_is_refused_elsewhere) {
    Buffer starts_openmp(1);
    Bytes host(SIZE, 1);
    CHECK_STATUS(hipMemset(host.data(), 2, SIZE), hipErrorInvalidValue);
    CHECK_FILLED(host.data(), 1, SIZE);
}
