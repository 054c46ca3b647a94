/* The loader runs the constructors of a program's libraries before those of preloaded ones, so
 * this library uses both runtimes before the shim has been set up. */
//@ compilers: clang gcc
//@ openmp: none
//@ hip: none
//@ link-library: resident.cpp
#include "resident.h"

#include <check.h>

//@ variant: parking
//@ variant: releasing OMPHIP_PARK_LIMIT=0
//@ without-shim[parking]: passes
//@ stdout: workspace freed
CASE(a_static_object_in_a_linked_library) { CHECK(resident_device_array() != NULL); }
