/* Preloaded into `omphip doctor`, it makes each child hang as a wedged driver would. */

//@ openmp: none
//@ hip: none

#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void hang(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "doctor-child") == 0)
        sleep(600);
}
