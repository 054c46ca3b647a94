// rocThrust needs the HIP compiler, which does no OpenMP offload, so its calls have their own file.
#ifndef LIBRARIES_THRUST_CALLS_H
#define LIBRARIES_THRUST_CALLS_H

#include <vector>

// `device` points to GPU memory with room for `values`. Copies them there, sorts them, and returns
// their sum and the sorted values.
struct Sorted {
    int sum;
    std::vector<int> values;
};
Sorted sort_with_thrust(int *device, const std::vector<int> &values);

#endif
