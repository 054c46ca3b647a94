// Arrays of numbers in a harness `Buffer`, for the tests of ROCm's libraries.
#ifndef LIBRARIES_NUMBERS_H
#define LIBRARIES_NUMBERS_H

#include <harness.h>

#include <cmath>
#include <cstring>

using Numbers = std::vector<double>;

// Small integers, so that sums and products of them are exact.
inline Numbers numbers(size_t count, unsigned seed) {
    Numbers values;
    for (unsigned char byte : pattern(count, seed))
        values.push_back(byte % 19 - 9);
    return values;
}

template <class T> Bytes bytes_of(const std::vector<T> &values) {
    Bytes bytes(values.size() * sizeof(T));
    std::memcpy(bytes.data(), values.data(), bytes.size());
    return bytes;
}

// What a target region finds in the buffer once HIP's work is done.
template <class T> std::vector<T> values_of(const Buffer &buffer) {
    CHECK_HIP(hipDeviceSynchronize());
    std::vector<T> values(buffer.size / sizeof(T));
    buffer_read_in_region(&buffer, values.data());
    return values;
}

// Zeros may differ in sign, so this compares values and not bytes.
inline void check_holds(const Buffer &buffer, const Numbers &expected, const char *step,
                        double tolerance = 0) {
    const Numbers actual = values_of<double>(buffer);
    CHECK_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
        if (!(std::abs(actual[i] - expected[i]) <= tolerance))
            FAIL("%s: element %zu is %g, not %g", step, i, actual[i], expected[i]);
}

#endif
