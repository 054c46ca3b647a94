//@ needs: simulator
//@ openmp: none
//@ hip: none
//@ library: constructor.cpp
//@ only: hip6.4
#include <check.h>

#include <dlfcn.h>
#include <stdlib.h>

CASE(the_first_queue_starts_under_dlopen) {
    void *library = dlopen(getenv("LIBRARY_constructor"), RTLD_NOW);
    CHECK(library != NULL);
    CHECK_EQ(*(int *)dlsym(library, "filled_by_constructor"), 0x01010101);
}
