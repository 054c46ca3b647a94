/* A program for `omphip run` and `omphip doctor` to look at, linked in various ways. */

//@ openmp: none
//@ hip: none

int main(void) { return 0; }
