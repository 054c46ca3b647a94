#include "trial.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

extern "C" void llvm_omp_target_free_host(void *pointer, int device);

namespace {

int failed_trials = 0;

bool is_under_test(Place place) {
    return place == Place::Device || place == Place::Host || place == Place::Variable;
}

void *free_at_exit(void *data, void (*release)(void *, int)) {
    struct Owned {
        void *data;
        void (*release)(void *, int);
    };
    static std::vector<Owned> all;
    if (all.empty())
        atexit([] {
            for (const Owned &owned : all)
                owned.release(owned.data, 0);
        });
    all.push_back({data, release});
    return data;
}

Block allocate(Place place, bool control, Layout layout) {
    void *data = nullptr;
    hipArray_t array = nullptr;
    if (place == Place::Variable)
        return current_variable(control);
    if (place == Place::HipConstant)
        return hip_constant();
    if (place == Place::Device && !control)
        data = free_at_exit(omp_target_alloc(BLOCK_SIZE, 0), omp_target_free);
    else if (place == Place::Host && !control)
        data = free_at_exit(llvm_omp_target_alloc_host(BLOCK_SIZE, 0), llvm_omp_target_free_host);
    else if (place == Place::Device || place == Place::HipDevice)
        CHECK_HIP(hipMalloc(&data, BLOCK_SIZE));
    else if (place == Place::Host || place == Place::HipHost)
        CHECK_HIP(hipHostMalloc(&data, BLOCK_SIZE, 0));
    else
        data = aligned_alloc(4096, 4096);
    CHECK(data != nullptr);
    if (place == Place::HipArray) {
        const hipChannelFormatDesc byte{8, 0, 0, 0, hipChannelFormatKindUnsigned};
        CHECK_HIP(hipMallocArray(&array, &byte, layout.pitch, layout.rows, 0));
    }
    return {place, static_cast<unsigned char *>(data), array, layout, {}};
}

// No HIP call touches memory under test here, and none waits for it.
Bytes read(const Block &block) {
    const auto [pitch, rows] = block.array;
    Bytes bytes(block.place == Place::HipArray ? pitch * rows : BLOCK_SIZE);
    if (block.place == Place::HipArray)
        CHECK_HIP(hipMemcpy2DFromArray(bytes.data(), pitch, hipArray_t(block.handle), 0, 0, pitch,
                                       rows, hipMemcpyDeviceToHost));
    else if (is_on_host(block.place))
        memcpy(bytes.data(), block.data, BLOCK_SIZE);
    else
        copy_from_device(bytes.data(), block.data, BLOCK_SIZE, 0);
    return bytes;
}

long long fingerprint(const Bytes &bytes) {
    unsigned long long hash = 0;
    for (unsigned char byte : bytes)
        hash = hash * 1099511628211ull + byte;
    return static_cast<long long>(hash);
}

size_t row_start(Layout layout, size_t slice, size_t row) {
    return (slice * layout.rows + row) * layout.pitch;
}

__attribute__((format(printf, 2, 3))) void report(const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (failed_trials++ == 0)
        atexit([] { FAIL("%d trials failed", failed_trials); });
}

} // namespace

const char *place_name(Place place) {
    static const char *const names[] = {"device",     "host",     "variable",
                                        "hip-device", "hip-host", "hip-constant",
                                        "hip-array",  "pageable", "nowhere"};
    return names[static_cast<int>(place)];
}

bool is_on_host(Place place) {
    return place == Place::Host || place == Place::HipHost || place == Place::Pageable;
}

hipStream_t side_stream() {
    static hipStream_t stream = nullptr;
    if (!stream)
        CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

hipCtx_t current_context() {
    hipCtx_t context = nullptr;
    const auto get = reinterpret_cast<hipError_t (*)(hipCtx_t *)>(unwrapped("hipCtxGetCurrent"));
    CHECK_HIP(get(&context));
    return context;
}

void *unwrapped(const char *name) {
    Dl_info hip;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "hipGetErrorName"), &hip) != 0);
    void *function = dlsym(dlopen(hip.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
    CHECK(function != nullptr);
    return function;
}

Block Trial::add_block(Place place, Layout array) {
    if (place == Place::Nowhere)
        return {place, nullptr, nullptr, {}, {}};
    blocks.push_back(allocate(place, is_control, array));
    load(blocks.back());
    return blocks.back();
}

void Trial::load(Block &block) {
    block.model = pattern(BLOCK_SIZE, ++seed);
    const auto [pitch, rows] = block.array;
    if (block.place == Place::HipArray)
        CHECK_HIP(hipMemcpy2DToArray(hipArray_t(block.handle), 0, 0, block.model.data(), pitch,
                                     pitch, rows, hipMemcpyHostToDevice));
    else if (is_on_host(block.place))
        memcpy(block.data, block.model.data(), BLOCK_SIZE);
    else
        copy_to_device(block.data, block.model.data(), BLOCK_SIZE, 0);
}

void Trial::refill() {
    for (Block &block : blocks)
        load(block);
}

Block &Trial::block_of(const void *address) {
    for (Block &block : blocks)
        if (uintptr_t(address) - uintptr_t(block.data) < BLOCK_SIZE)
            return block;
    FAIL("%p is in no block of this trial", address);
}

void Trial::expect_fill(void *to, unsigned value, size_t element_size, Shape shape) {
    Block &block = block_of(to);
    unsigned char *start = &block.model[static_cast<unsigned char *>(to) - block.data];
    for (size_t slice = 0; slice < shape.depth; slice++)
        for (size_t row = 0; row < shape.height; row++)
            for (size_t at = 0; at < shape.width; at += element_size)
                memcpy(start + row_start(TO_LAYOUT, slice, row) + at, &value, element_size);
}

void Trial::expect_copy(void *to, const void *from, Shape shape) {
    Block &target = block_of(to), &source = block_of(from);
    const size_t to_offset = uintptr_t(to) - uintptr_t(target.data);
    const size_t from_offset = uintptr_t(from) - uintptr_t(source.data);
    for (size_t slice = 0; slice < shape.depth; slice++)
        for (size_t row = 0; row < shape.height; row++)
            memcpy(&target.model[to_offset + row_start(TO_LAYOUT, slice, row)],
                   &source.model[from_offset + row_start(FROM_LAYOUT, slice, row)], shape.width);
}

void Trial::complain(const char *format, ...) {
    if (complaint[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
}

void Trial::observe(const char *what, long long value) { observations.push_back({what, value}); }

void Trial::observe_data() {
    for (const Block &block : blocks)
        observe("the fingerprint of a block", fingerprint(read(block)));
}

bool Trial::expect(const char *what, long long value, long long expected) {
    observe(what, value);
    if (value != expected)
        complain("%s gave %lld, not %lld", what, value, expected);
    return value == expected;
}

void Trial::expect_data() {
    for (const Block &block : blocks) {
        const Bytes bytes = read(block);
        observe("the fingerprint of a block", fingerprint(bytes));
        size_t at = 0;
        while (at < bytes.size() && bytes[at] == block.model[at])
            at++;
        if (at < bytes.size())
            complain("byte %zu of the %s block is %#x, not %#x", at, place_name(block.place),
                     bytes[at], block.model[at]);
    }
}

void Trial::expect_adopted() {
    static const auto size_of_record =
        reinterpret_cast<hipError_t (*)(void *, size_t *)>(unwrapped("hipMemPtrGetInfo"));
    for (const Block &block : blocks) {
        size_t size = 0;
        if (is_under_test(block.place) && EXPECT_HIP(*this, size_of_record(block.data, &size)))
            expect("the size of HIP's own record", static_cast<long long>(size), BLOCK_SIZE);
    }
}

void run_both_sides(const char *name, void (*body)(Trial &, const void *), const void *context) {
    static bool any_ran = false;
    [[maybe_unused]] static const int registered = atexit([] {
        if (!any_ran)
            stop_case(CASE_NOT_RUN, __FILE__, __LINE__, "no trial ran; TRIAL is %s",
                      getenv("TRIAL") ? getenv("TRIAL") : "not set");
    });
    const char *selection = getenv("TRIAL");
    const Treatment treatment = treatment_of(name);
    if (treatment == Treatment::LeaveOut || (selection && !strstr(name, selection)))
        return;
    any_ran = true;

    // The last line of a crashed run names the trial.
    Trial control(true);
    Trial subject(treatment == Treatment::ControlOnly || selected_origin() == ORIGIN_HIP_MALLOC);
    for (Trial *trial : {&control, &subject}) {
        printf("%s, on %s memory\n", name, trial->is_control ? "HIP" : "OpenMP");
        fflush(stdout);
        body(*trial, context);
    }

    const bool excused = treatment == Treatment::CompareOnly || treatment == Treatment::ModelOnly;
    if (control.complaint[0] && !excused)
        return report(name, "the control fails: %s", control.complaint);
    if (subject.complaint[0] && (treatment != Treatment::CompareOnly || !control.complaint[0]))
        return report(name, "%s", subject.complaint);
    if (treatment == Treatment::ModelOnly)
        return;
    if (control.observations.size() != subject.observations.size())
        return report(name, "it took another course than the control: %s", subject.complaint);
    for (size_t i = 0; i < control.observations.size(); i++) {
        const auto &theirs = control.observations[i], &ours = subject.observations[i];
        if (ours.value != theirs.value)
            return report(name, "%s gave %lld, but %lld in the control", ours.what, ours.value,
                          theirs.value);
    }
}
