// Every HIP function that looks a pointer up, in one program so that the device code links once.
//@ source: trial.cpp transfer.cpp variables.cpp device_code.hip ../checker/kernels.hip ../hazards/hold.c
//@ flags: -D_GNU_SOURCE
//@ part: fills.cpp copies.cpp arrays.cpp symbols.cpp textures.cpp stream_values.cpp
//@ part: queries.cpp frees.cpp allocations.cpp host_copies.cpp rules.cpp differential.cpp
//@ part: busy_streams.cpp hip_faults.cpp ordering.cpp support.cpp graph_waits.cpp
#include <harness.h>
