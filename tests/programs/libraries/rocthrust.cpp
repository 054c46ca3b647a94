// The real rocThrust on OpenMP's memory.
//@ needs: rocthrust
//@ source: thrust_calls.hip
#include "numbers.h"
#include "thrust_calls.h"

#include <algorithm>
#include <numeric>

//@ origins: map
//@ only: small|map
//@ support: rocThrust `copy`, `sort` and `reduce`
CASE(sort_and_reduce) {
    const Bytes bytes = pattern(700);
    std::vector<int> values(bytes.begin(), bytes.end());
    const Buffer buffer(values.size() * sizeof(int));
    const Sorted sorted = sort_with_thrust(buffer.as<int>(), values);
    std::sort(values.begin(), values.end());
    CHECK_EQ(sorted.sum, std::accumulate(values.begin(), values.end(), 0));
    CHECK(sorted.values == values);
    CHECK(values_of<int>(buffer) == values);
}
