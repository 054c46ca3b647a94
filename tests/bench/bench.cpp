// The benchmarks' one program. `make bench` runs each of its cases.
//@ part: calls.cpp lifetimes.cpp transfers.cpp blocking.cpp
//@ source: kernel.hip
//@ link-library: table_switch.c
//@ flags: -O2
#include <harness.h>
