/* All the mistakes that need no library, in one program so that the device code links once. */

//@ source: twin_runner.c pointers.c races.c tasks.c faults.c overlaps.c edges.c
//@ source: zero_copy.c endurance.c kernels.hip
//@ flags: -g -fno-optimize-sibling-calls -D_GNU_SOURCE
//@ link: -lstdc++ -lpthread
//@ shim: link

#include "twins.h"
