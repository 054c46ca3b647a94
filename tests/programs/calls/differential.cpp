// Random sequences of allocate, map, fill, copy, query and free, each step taken on an OpenMP
// block and on its hipMalloc twin. OTHER_SEED=n in the environment runs another sequence.
//@ bars: small large
#include "trial.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int SLOTS = 6, STEPS = 400;

// Few sizes, so that freed blocks come back. They lie on both sides of what LLVM caches.
constexpr size_t SIZES[] = {1, 24, 1000, 4096, 8192, 8200, 20000};
constexpr enum origin ORIGINS[] = {ORIGIN_TARGET_ALLOC, ORIGIN_MAP, ORIGIN_MAPPED_PTR};

struct Twins {
    buffer ours{}, control{};
    Bytes model;
};

struct Range {
    Twins &twins;
    size_t offset, size;

    bool fits() const { return offset + size <= twins.model.size(); }
    unsigned char *on(bool control) const {
        return (control ? twins.control : twins.ours).data + offset;
    }
    unsigned char *model() const { return &twins.model[offset]; }
};

class Sequence {
  public:
    explicit Sequence(unsigned long long seed) : seed(seed), state(seed) {}

    void run() {
        for (step = 0; step < STEPS; step++) {
            Twins &twins = slots[below(SLOTS)];
            if (twins.model.empty())
                allocate(twins);
            else
                use(twins);
        }
        for (Twins &twins : slots)
            if (!twins.model.empty())
                release(twins);
    }

  private:
    // SplitMix64, whose sequence does not depend on the standard library.
    size_t below(size_t limit) {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return (z ^ z >> 31) % limit;
    }

    template <class T, size_t N> T one_of(const T (&items)[N]) { return items[below(N)]; }

    // One range in ten runs past the end of its block, and one in ten is empty.
    Range range_in(Twins &twins) {
        const size_t offset = below(2) ? 0 : below(twins.model.size());
        const size_t room = twins.model.size() - offset, choice = below(10);
        return {twins, offset, choice == 0 ? room + 1 : choice == 1 ? 0 : 1 + below(room)};
    }

    // Printed before the step, so that the last line of a crashed run tells where it was.
    void begin(const char *what) {
        action = what;
        printf("seed %llu, step %d: %s\n", seed, step, action);
        fflush(stdout);
    }

    void require(bool holds, const char *what) const {
        if (!holds)
            FAIL("seed %llu, step %d, %s: %s", seed, step, action, what);
    }

    // `call(control)` makes the step's HIP call on one side. Says whether it succeeded.
    template <class Call> bool on_both(bool fits, const Call &call) {
        const hipError_t theirs = call(true), last_of_theirs = hipGetLastError();
        const hipError_t ours = call(false), last_of_ours = hipGetLastError();
        require(theirs == (fits ? hipSuccess : hipErrorInvalidValue), "the control's status");
        require(ours == theirs, "the statuses differ");
        require(last_of_ours == last_of_theirs, "the last errors differ");
        CHECK_HIP(hipStreamSynchronize(nullptr));
        CHECK_HIP(hipStreamSynchronize(side_stream()));
        return fits;
    }

    void compare(const Twins &twins) const {
        Bytes bytes(twins.model.size());
        buffer_read(&twins.control, 0, bytes.data(), bytes.size());
        require(bytes == twins.model, "the control's data is wrong");
        buffer_read(&twins.ours, 0, bytes.data(), bytes.size());
        require(bytes == twins.model, "the data differs");
    }

    void allocate(Twins &twins) {
        const size_t size = one_of(SIZES);
        const enum origin origin = one_of(ORIGINS);
        begin(origin_name(origin));
        twins = {buffer_allocate(size, origin, 0), buffer_allocate(size, ORIGIN_HIP_MALLOC, 0),
                 pattern(size, step)};
        for (const buffer *side : {&twins.ours, &twins.control})
            buffer_write(side, 0, twins.model.data(), size);
    }

    void release(Twins &twins) {
        begin("free");
        compare(twins);
        buffer_free(&twins.ours);
        buffer_free(&twins.control);
        twins.model.clear();
    }

    void use(Twins &twins) {
        const Range range = range_in(twins);
        const bool async = below(2);
        switch (below(9)) {
        case 0:
            return fill(range, async);
        case 1:
            return copy_in(range, async);
        case 2:
            return copy_out(range, async);
        case 3:
            return copy_between(range, async);
        case 4:
            return query(range);
        case 5:
            return change_in_region(range);
        case 6:
            // The shim releases its parked blocks here.
            begin("hipDeviceSynchronize");
            CHECK_HIP(hipDeviceSynchronize());
            return compare(twins);
        default:
            return release(twins);
        }
    }

    hipError_t copy(void *to, const void *from, size_t size, bool async) const {
        return async ? hipMemcpyAsync(to, from, size, hipMemcpyDefault, side_stream())
                     : hipMemcpy(to, from, size, hipMemcpyDefault);
    }

    void fill(Range to, bool async) {
        begin("fill");
        // See hip_faults.cpp: HIP 5.2 bounds a fill rightly only from the start of its block.
        if (!HIP_AT_LEAST(5, 3) && (!to.fits() || to.size < 8)) {
            to.size += to.offset;
            to.offset = 0;
        }
        const int value = int(below(256));
        if (on_both(to.fits(), [&](bool control) {
                return async ? hipMemsetAsync(to.on(control), value, to.size, side_stream())
                             : hipMemset(to.on(control), value, to.size);
            }))
            memset(to.model(), value, to.size);
        compare(to.twins);
    }

    void copy_in(Range to, bool async) {
        begin("copy from the host");
        const Bytes host = pattern(to.size + 1, step);
        if (on_both(to.fits(), [&](bool control) {
                return copy(to.on(control), host.data(), to.size, async);
            }))
            memcpy(to.model(), host.data(), to.size);
        compare(to.twins);
    }

    void copy_out(Range from, bool async) {
        begin("copy to the host");
        Bytes expected(from.size + 1), hosts[] = {expected, expected};
        if (on_both(from.fits(), [&](bool control) {
                return copy(hosts[control].data(), from.on(control), from.size, async);
            }))
            memcpy(expected.data(), from.model(), from.size);
        require(hosts[0] == expected && hosts[1] == expected, "the host's data is wrong");
    }

    // Both twins hold the same bytes, so either may be the source for OpenMP's side.
    void copy_between(Range to, bool async) {
        Twins &other = slots[below(SLOTS)];
        if (&other == &to.twins || other.model.empty())
            return;
        begin("copy between blocks");
        const Range from{other, below(2) ? 0 : below(other.model.size()), to.size};
        const bool mixed = below(3) == 0;
        if (on_both(to.fits() && from.fits(), [&](bool control) {
                return copy(to.on(control), from.on(control || mixed), to.size, async);
            }))
            memcpy(to.model(), from.model(), to.size);
        compare(to.twins);
    }

    void query(Range range) {
        begin("query");
        on_both(true, [&](bool control) {
            hipPointerAttribute_t attributes{};
            void *base = nullptr;
            size_t size = 0;
            if (const hipError_t status = hipPointerGetAttributes(&attributes, range.on(control)))
                return status;
            const hipError_t status = hipMemGetAddressRange(&base, &size, range.on(control));
            require(memory_type(&attributes) == hipMemoryTypeDevice && attributes.device == 0 &&
                        attributes.devicePointer == range.on(control),
                    "the attributes are wrong");
            require(base == range.on(control) - range.offset && size == range.twins.model.size(),
                    "the range is wrong");
            return status;
        });
    }

    void change_in_region(Range range) {
        if (!range.fits() || range.size == 0 || range.size > 1000)
            return;
        begin("target region");
        for (bool control : {true, false})
            region_add(range.on(control), 1, range.size, 0);
        for (size_t i = 0; i < range.size; i++)
            range.model()[i]++;
        compare(range.twins);
    }

    const unsigned long long seed;
    uint64_t state;
    int step = 0;
    const char *action = "";
    Twins slots[SLOTS];
};

} // namespace

// Each variant has its own sequence, and its own way for blocks to come and go.
//@ variant: lazy SEED=1
//@ variant: eager SEED=2 OMPHIP_ADOPT=eager
//@ variant: little_parking SEED=3 OMPHIP_PARK_LIMIT=24K LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0
//@ only: small|lazy
//@ without-shim[large]: fails
//@ misuse
CASE(random_sequences) {
    const char *seed = getenv("OTHER_SEED") ? getenv("OTHER_SEED") : getenv("SEED");
    Sequence(seed ? strtoull(seed, nullptr, 0) : 1).run();
}
