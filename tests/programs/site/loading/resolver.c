/* A library whose indirect function calls dlsym while the loader is still relocating. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

typedef size_t measure(const char *);

#ifdef LIBRARY
static measure *choose(void) { return dlsym(RTLD_DEFAULT, "strlen"); }
static size_t length_of(const char *) __attribute__((ifunc("choose")));
size_t two(void) { return length_of("ab"); }
#else
size_t two(void);
int main(void) { return printf("done %zu\n", two()) < 0; }
#endif
