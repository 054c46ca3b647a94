/* A library with functions of the names that ROCr looks for in its tools. */
#include <stdio.h>

int OnLoad(int), OnUnload(int);

#ifdef LIBRARY
int OnLoad(int value) { return value + 1; }
int OnUnload(int value) { return value - 1; }
#else
int main(void) { return printf("done %d\n", OnUnload(OnLoad(OnLoad(1)))) < 0; }
#endif
