/* Preloaded, it wraps dlsym or dlvsym, and finds the real one with the other. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define VERSION "GLIBC_2.2.5"

#if defined WRAPS_DLSYM
void *dlsym(void *handle, const char *name) {
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", VERSION);
    puts(name);
    return real(handle, name);
}
#elif defined WRAPS_DLVSYM
void *dlvsym(void *handle, const char *name, const char *version) {
    void *(*real)(void *, const char *, const char *) = dlsym(RTLD_NEXT, "dlvsym");
    puts(name);
    return real(handle, name, version);
}
#else
int main(void) {
    const int found = !!dlsym(RTLD_DEFAULT, "getpid") + !!dlvsym(RTLD_DEFAULT, "getppid", VERSION);
    return printf("done %d\n", found) < 0;
}
#endif
