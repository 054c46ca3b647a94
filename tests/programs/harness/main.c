/* Linked into programs that use CASE. It is weak, so that they can still bring their own. */
#include "check.h"

__attribute__((weak)) int main(int argc, char **argv) { return run_case(argc, argv); }
