#pragma once

#include <hip/hip_runtime_api.h>

// Launches a HIP kernel on the null stream that multiplies each byte by `factor`.
hipError_t launch_multiply(unsigned char *bytes, unsigned size, unsigned char factor);
