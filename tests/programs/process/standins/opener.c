/* Each argument is a step: a verb, a colon and a library. `call` prints the copies that the library
 * meets, `close` closes it, and any other verb opens it, as its letters say: `n` for RTLD_NOW and
 * `g` for RTLD_GLOBAL. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const char *verb = strtok(argv[i], ":"), *name = strtok(NULL, ":");
        const int opens = verb[0] != 'c';
        const int binding = strchr(verb, 'n') ? RTLD_NOW : RTLD_LAZY;
        void *library = dlopen(name, binding | (strchr(verb, 'g') ? RTLD_GLOBAL : 0) | (opens ? 0 : RTLD_NOLOAD));
        if (!library)
            return puts(dlerror()), 1;
        if (strcmp(verb, "call") == 0) {
            void *(*ask_openmp)(void) = dlsym(library, "ask_openmp");
            int (*ask_hip)(void) = dlsym(library, "ask_hip");
            printf("%s: %p %d\n", name, ask_openmp(), ask_hip());
        } else if (strcmp(verb, "close") == 0) {
            dlclose(library);
        }
        if (!opens)
            dlclose(library);
    }
    return 0;
}
