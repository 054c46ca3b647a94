#include "thrust_calls.h"

#include <thrust/copy.h>
#include <thrust/device_ptr.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

Sorted sort_with_thrust(int *device, const std::vector<int> &values) {
    const thrust::device_ptr<int> begin(device), end(device + values.size());
    thrust::copy(values.begin(), values.end(), begin);
    thrust::sort(begin, end);
    Sorted sorted{thrust::reduce(begin, end), std::vector<int>(values.size())};
    thrust::copy(begin, end, sorted.values.begin());
    return sorted;
}
