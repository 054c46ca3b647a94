// The same program, with the shim linked in.
//@ shim: link
#include "profiled.c"
