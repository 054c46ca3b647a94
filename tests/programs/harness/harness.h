/* The whole harness, for programs that use both HIP and OpenMP offload. */
#ifndef HARNESS_HARNESS_H
#define HARNESS_HARNESS_H

#include "buffer.h"
#include "check.h"
#include "hip_status.h"
#include "regions.h"
#include "simulator.h"

#endif
