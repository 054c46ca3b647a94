/* A program whose own malloc may not work until main has set it up. */
#include <stdio.h>

void *__libc_malloc(size_t size);

static volatile int allocations;

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

int main(void) {
    const int before_main = allocations;
    printf("%d allocations before main\n", before_main);
    return 0;
}
