// `declare target` variables share one segment of a code object, yet each has its own bounds.
//@ bars: small large
//@ without-shim[hip6.4 large]: fails
#include <exercise.h>
#include <harness.h>

#pragma omp begin declare target
unsigned char left_global[100], middle_global[28], right_global[5000];
int initialised_global[4] = {2, 3, 5, 7};
double scalar_global = 1.5;
#pragma omp end declare target

unsigned char linked_global[256];
#pragma omp declare target link(linked_global)

static void *device_address(const void *host) {
    // LLVM loads the image, and so the globals, at the first construct.
    ON_DEVICE(, );
    void *device = omp_get_mapped_ptr(host, 0);
    CHECK(device != nullptr);
    return device;
}

CASE(neighbours_have_their_own_bounds) {
    exercise_device_memory(device_address(middle_global), sizeof middle_global, 1);
    exercise_device_memory(device_address(left_global), sizeof left_global, 2);
    exercise_device_memory(device_address(right_global), sizeof right_global, 3);
    check_bounds(device_address(left_global), sizeof left_global);
    check_bounds(device_address(middle_global), sizeof middle_global);
    check_bounds(device_address(right_global), sizeof right_global);

#pragma omp target update from(left_global, middle_global, right_global)
    CHECK_BYTES(middle_global, pattern(sizeof middle_global, 1).data(), sizeof middle_global);
    CHECK_BYTES(left_global, pattern(sizeof left_global, 2).data(), sizeof left_global);
    CHECK_BYTES(right_global, pattern(sizeof right_global, 3).data(), sizeof right_global);
}

CASE(initial_values_survive_first_use) {
    int values[4] = {};
    CHECK_HIP(hipMemcpy(values, device_address(initialised_global), sizeof values, hipMemcpyDeviceToHost));
    CHECK_BYTES(values, initialised_global, sizeof values);

    const double value = 40;
    double sum = 0;
    CHECK_HIP(hipMemcpy(device_address(&scalar_global), &value, sizeof value, hipMemcpyHostToDevice));
    ON_DEVICE(map(from : sum), sum = scalar_global + initialised_global[0]);
    CHECK_NEAR(sum, 42, 0);
    check_bounds(device_address(&scalar_global), sizeof scalar_global);
}

// A pointer to const keeps HIP's templates from taking the address of the argument.
static const void *symbol(const void *host) { return host; }

//@ misuse
CASE(symbol_calls_take_the_host_address) {
    const size_t size = sizeof middle_global;
    void *address = nullptr, *device = device_address(middle_global);
    size_t reported = 0;
    CHECK_HIP(hipGetSymbolAddress(&address, symbol(middle_global)));
    CHECK_HIP(hipGetSymbolSize(&reported, symbol(middle_global)));
    CHECK_EQ(address, device);
    CHECK_EQ(reported, size);

    const Bytes given = pattern(size, 4);
    CHECK_HIP(hipMemcpyToSymbol(symbol(middle_global), given.data(), size - 8, 8));
    CHECK_STATUS(hipMemcpyToSymbol(symbol(middle_global), given.data(), size, 1), hipErrorInvalidValue);
    ON_DEVICE(, middle_global[0] = middle_global[8]);
    Bytes expected(8, 0), seen(size);
    expected[0] = given[0];
    expected.insert(expected.end(), given.begin(), given.end() - 8);
    CHECK_HIP(hipMemcpyFromSymbol(seen.data(), symbol(middle_global), size, 0));
    CHECK_SAME(seen, expected);
    CHECK_STATUS(hipMemcpyFromSymbol(seen.data(), symbol(middle_global), 2, size - 1), hipErrorInvalidValue);
    CHECK_BYTES(middle_global, Bytes(size, 0).data(), size);
}

CASE(declare_target_link) {
    unsigned char last = 0;
#pragma omp target data map(alloc : linked_global)
    {
        exercise_device_memory(device_address(linked_global), sizeof linked_global, 1);
        check_enclosed(device_address(linked_global), sizeof linked_global);
        ON_DEVICE(map(alloc : linked_global) map(from : last), last = linked_global[255]);
    }
    CHECK_EQ(last, pattern(sizeof linked_global, 1).back());
}
