// Zero-copy maps, and the transfers that the cases try on them.
#ifndef APU_MAPS_H
#define APU_MAPS_H

#include <harness.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <thread>

using Pointer = unsigned char *;

constexpr size_t PITCH = 96, WIDTH = 44, HEIGHT = 5, DEPTH = 3, ROWS = 7, SIZE = PITCH * ROWS * DEPTH;

// Runs `body` with the device pointers of two mapped arrays, which must be the host's own.
template <class Body> void with_maps(Body body) {
    Bytes first(SIZE), second(SIZE);
    Pointer a = first.data(), b = second.data();
#pragma omp target data map(tofrom : a[0 : SIZE], b[0 : SIZE]) use_device_ptr(a, b)
    {
        CHECK_EQ(a, first.data());
        body(a, b);
    }
}

// The simulated APU lets the CPU use `hipMalloc` memory too.
inline Pointer native() {
    Pointer memory = nullptr;
    CHECK_HIP(hipMalloc(&memory, SIZE));
    return memory;
}

inline Pointer pinned() {
    Pointer memory = nullptr;
    CHECK_HIP(hipHostMalloc(&memory, SIZE));
    return memory;
}

inline hipStream_t new_stream() {
    hipStream_t stream = nullptr;
    CHECK_HIP(hipStreamCreate(&stream));
    return stream;
}

// Keeps a stream busy until it is destroyed, and then runs `last` as the stream's work.
class Hold {
    std::atomic<bool> may_end{false};
    hipStream_t stream;
    std::function<void()> last;

  public:
    Hold(hipStream_t held, std::function<void()> work) : stream(held), last(std::move(work)) {
        const auto wait = [](void *self) {
            while (!static_cast<Hold *>(self)->may_end) std::this_thread::yield();
            static_cast<Hold *>(self)->last();
        };
        CHECK_HIP(hipLaunchHostFunc(stream, wait, this));
    }
    void end() { may_end = true; }
    ~Hold() {
        end();
        CHECK_HIP(hipStreamSynchronize(stream));
    }
};

// Which bytes a transfer writes, and with what: a pattern, or the source's bytes if that is empty.
struct Shape {
    size_t offset, width, height, depth;
    Bytes value;

    Bytes applied(Bytes target, const Bytes &source) const {
        for (size_t row = 0; row < height * depth; row++)
            for (size_t x = 0; x < width; x++) {
                const size_t at = offset + (row / height * ROWS + row % height) * PITCH + x;
                target[at] = value.empty() ? source[at] : value[x % value.size()];
            }
        return target;
    }
};

struct Transfer {
    std::string name;
    Shape shape;
    // A null stream asks for the synchronous call.
    std::function<hipError_t(Pointer to, Pointer from, hipStream_t)> call;
};

inline hipPitchedPtr pitched(Pointer memory) { return make_hipPitchedPtr(memory, PITCH, PITCH, ROWS); }

inline hipMemcpy3DParms box(Pointer to, Pointer from, hipMemcpyKind kind) {
    hipMemcpy3DParms copy{};
    copy.dstPtr = pitched(to), copy.srcPtr = pitched(from);
    copy.dstPos = copy.srcPos = make_hipPos(4, 1, 0);
    copy.extent = make_hipExtent(WIDTH, HEIGHT, DEPTH);
    copy.kind = kind;
    return copy;
}
inline const Shape BOX{PITCH + 4, WIDTH, HEIGHT, DEPTH, {}};

#define EITHER(function, ...)                                                                      \
    [=]([[maybe_unused]] Pointer to, [[maybe_unused]] Pointer from, hipStream_t stream) {          \
        return stream ? function##Async(__VA_ARGS__, stream) : function(__VA_ARGS__);              \
    }

inline std::vector<Transfer> fills() {
    const hipExtent extent = make_hipExtent(WIDTH, HEIGHT, DEPTH);
    return {
        {"hipMemset", {3, 1001, 1, 1, {7}}, EITHER(hipMemset, to + 3, 0x107, 1001)},
        {"hipMemsetD8", {0, 9, 1, 1, {7}}, EITHER(hipMemsetD8, to, 7, 9)},
        {"hipMemsetD16", {2, 202, 1, 1, {2, 1}}, EITHER(hipMemsetD16, to + 2, 0x102, 101)},
        {"hipMemsetD32", {4, 404, 1, 1, {4, 3, 2, 1}}, EITHER(hipMemsetD32, to + 4, 0x1020304, 101)},
        {"hipMemset2D", {5, WIDTH, HEIGHT, 1, {7}}, EITHER(hipMemset2D, to + 5, PITCH, 7, WIDTH, HEIGHT)},
        {"hipMemset3D", {0, WIDTH, HEIGHT, DEPTH, {7}}, EITHER(hipMemset3D, pitched(to), 7, extent)},
    };
}

inline std::vector<Transfer> copies(hipMemcpyKind kind) {
    const std::string flag = " with flag " + std::to_string(kind);
    const auto in_3d = [=](Pointer to, Pointer from, hipStream_t stream) {
        const hipMemcpy3DParms copy = box(to, from, kind);
        return stream ? hipMemcpy3DAsync(&copy, stream) : hipMemcpy3D(&copy);
    };
    const auto as_driver = [](Pointer to, Pointer from, hipStream_t stream) {
        hip_Memcpy2D copy{};
        copy.dstMemoryType = copy.srcMemoryType = hipMemoryTypeDevice;
        copy.dstDevice = to, copy.srcDevice = from;
        copy.dstPitch = copy.srcPitch = PITCH;
        copy.dstY = copy.srcY = 2;
        copy.WidthInBytes = WIDTH, copy.Height = HEIGHT;
        return stream ? hipMemcpyParam2DAsync(&copy, stream) : hipMemcpyParam2D(&copy);
    };
    std::vector<Transfer> all{
        {"hipMemcpy" + flag, {1, 1001, 1, 1, {}}, EITHER(hipMemcpy, to + 1, from + 1, 1001, kind)},
        {"hipMemcpy2D" + flag, {0, WIDTH, HEIGHT, 1, {}}, EITHER(hipMemcpy2D, to, PITCH, from, PITCH, WIDTH, HEIGHT, kind)},
        {"hipMemcpy3D" + flag, BOX, in_3d},
    };
    if (kind == hipMemcpyDeviceToDevice) {
        all.push_back({"hipMemcpyDtoD", {0, SIZE, 1, 1, {}}, EITHER(hipMemcpyDtoD, to, from, SIZE)});
        all.push_back({"hipMemcpyParam2D", {2 * PITCH, WIDTH, HEIGHT, 1, {}}, as_driver});
    }
    return all;
}

// One transfer between two buffers, which it gives known bytes.
struct Trial {
    const Transfer &transfer;
    Pointer to, from;
    const Bytes before = pattern(SIZE, 1), source = pattern(SIZE, 2);

    Trial(const Transfer &tried, Pointer target, Pointer origin) : transfer(tried), to(target), from(origin) {
        std::fprintf(stderr, "%s, to %p from %p\n", transfer.name.c_str(), target, origin);
        reset();
    }
    void reset() const {
        std::memcpy(to, before.data(), SIZE);
        std::memcpy(from, source.data(), SIZE);
    }
    void start(hipStream_t stream) const {
        CHECK_HIP(transfer.call(to, from, stream));
        CHECK_HIP(hipGetLastError());
    }
    void check_not_begun() const { CHECK_BYTES(to, before.data(), SIZE); }
    void check_done() const { CHECK_BYTES(to, transfer.shape.applied(before, source).data(), SIZE); }
};

// Every transfer whose flag calls each pageable end the device's.
inline void each_device_transfer(Pointer a, Pointer b, const std::function<void(const Trial &)> &run) {
    Pointer gpu = native(), host = pinned();
    for (const Transfer &fill : fills()) run({fill, a, b});
    for (const Transfer &copy : copies(hipMemcpyDeviceToDevice))
        run({copy, a, b}), run({copy, a, gpu}), run({copy, gpu, a});
    for (const Transfer &copy : copies(hipMemcpyHostToDevice)) run({copy, a, host});
    for (const Transfer &copy : copies(hipMemcpyDeviceToHost)) run({copy, host, a});
}

#endif
