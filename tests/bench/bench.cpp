// The benchmarks' one program. `make bench` runs each of its cases.
//@ part: calls.cpp lifetimes.cpp transfers.cpp
//@ link-library: table_switch.c
//@ flags: -O2
#include <harness.h>
