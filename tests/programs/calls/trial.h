// A trial makes the same HIP calls twice in one process, first on HIP's own memory and then on
// fresh OpenMP memory. Each side must match a model on the host, and both must observe the same.
#pragma once

#include "device_code.h"

#include <harness.h>

// The first three are OpenMP's, and HIP's own in the control. The rest are the same in both.
enum class Place {
    Device,   // omp_target_alloc, or hipMalloc
    Host,     // llvm_omp_target_alloc_host, or hipHostMalloc
    Variable, // a declare target variable, or a __device__ one
    HipDevice,
    HipHost,
    HipConstant,
    HipArray,
    Pageable,
    Nowhere, // the source of a fill
};

const char *place_name(Place place);
bool is_on_host(Place place);

// A box of bytes, and the way that a block is divided into rows and slices.
struct Shape {
    size_t width, height = 1, depth = 1;
};
struct Layout {
    size_t pitch, rows;
};
constexpr Layout TO_LAYOUT{64, 8}, FROM_LAYOUT{96, 6};

struct Block {
    Place place;
    unsigned char *data; // for an array, an address that only identifies it
    void *handle;        // the symbol of a variable, or the array
    Layout array;        // of an array, which holds the first bytes of the model
    Bytes model;
};

class Trial {
  public:
    explicit Trial(bool control) : is_control(control) {}

    const bool is_control;

    // BLOCK_SIZE bytes of a pattern. Blocks live until the process ends: OpenMP and the shim would
    // hand a freed one out again already adopted, and so hide a wrapper that adopts nothing.
    Block add_block(Place place, Layout array = {});
    unsigned char *add(Place place) { return add_block(place).data; }

    // Gives every block a new pattern.
    void refill();

    // These change the model.
    void expect_fill(void *to, unsigned value, size_t element_size, Shape shape);
    void expect_copy(void *to, const void *from, Shape shape);

    // Something that need only be equal on both sides.
    void observe(const char *what, long long value);
    void observe_data();

    // Something that must also have a given value.
    bool expect(const char *what, long long value, long long expected);
    void expect_data();

    // HIP itself, asked behind the shim's back, has an exact record of every OpenMP block. This
    // catches a missing wrapper also where HIP's CPU fall-back would give the right data.
    void expect_adopted();

  private:
    struct Observation {
        const char *what;
        long long value;
    };

    Block &block_of(const void *address);
    void load(Block &block);
    __attribute__((format(printf, 2, 3))) void complain(const char *format, ...);

    std::vector<Block> blocks;
    std::vector<Observation> observations;
    char complaint[200] = "";
    unsigned seed = 0;

    friend void run_both_sides(const char *, void (*)(Trial &, const void *), const void *);
};

#define EXPECT_EQ(trial, value, expected) (trial).expect(#value, (long long)(value), expected)
#define EXPECT_HIP(trial, ...) (trial).expect(#__VA_ARGS__, __VA_ARGS__, hipSuccess)
#define OBSERVE(trial, ...) (trial).observe(#__VA_ARGS__, (long long)(__VA_ARGS__))

void run_both_sides(const char *name, void (*body)(Trial &, const void *), const void *context);

// A trial that fails says so and lets the next one run; the process fails when it exits.
// TRIAL=text in the environment selects the trials whose names contain that text. A process
// in which no trial ran fails.
template <class Body> void run_trial(const char *name, const Body &body) {
    run_both_sides(
        name, [](Trial &trial, const void *it) { (*static_cast<const Body *>(it))(trial); }, &body);
}

// A trial of one call, `body(trial, block)`, on one fresh block, which it must adopt.
template <class Body> void try_on_block(const char *name, Place place, const Body &body) {
    run_trial(name, [&](Trial &trial) {
        body(trial, trial.add(place));
        trial.expect_adopted();
        CHECK_HIP(hipDeviceSynchronize());
        trial.expect_data();
    });
}

// A stream that is not ordered with the null stream, shared by all trials.
hipStream_t side_stream();

// For the driver-style functions that ask for one.
hipCtx_t current_context();

// The function of the loaded HIP itself, passing by the shim.
void *unwrapped(const char *name);

// Lets an argument be built in place: the pointer is valid to the end of the full expression.
template <class T> T *address_of(T &&value) { return &value; }

// From variables.cpp. A symbol is adopted for good, so each function under test takes a new one.
void take_fresh_variable();
Block current_variable(bool control);
Block spare_variable(bool control);
Block hip_constant();

// From hip_faults.cpp, which lists the trials that some HIP fails on its own memory.
enum class Treatment {
    Usual,
    CompareOnly, // the control is wrong, and OpenMP memory must be wrong in the same way
    ModelOnly,   // the control is wrong, but the shim does not go through the faulty code
    LeaveOut,    // the control crashes
    ControlOnly, // to show that the fault is there
};
Treatment treatment_of(const char *trial_name);

extern "C" void *llvm_omp_target_alloc_host(size_t size, int device);
