/* Threads load and unload the library that its argument names, and allocate meanwhile. With a second
 * argument, children that are forked in the middle of that do the same. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LIBRARY
int answer(void) { return 2; }
#else
static pthread_mutex_t in_the_loader = PTHREAD_MUTEX_INITIALIZER;

static int load_once(const char *path) {
    void *library = dlopen(path, RTLD_NOW), *volatile block = malloc(100000);
    int (*answer)(void) = library ? dlsym(library, "answer") : NULL;
    const int result = answer ? answer() : 0;
    free(block);
    return library && dlclose(library) == 0 ? result : 0;
}

static void *reload(void *path) {
    for (int round = 0; round < 100; round++) {
        // glibc does not let a child use the loader if the fork has interrupted it.
        pthread_mutex_lock(&in_the_loader);
        const int result = load_once(path);
        pthread_mutex_unlock(&in_the_loader);
        void *volatile block = malloc(1000 + round);
        free(block);
        if (result != 2) exit(1);
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, reload, argv[1]);
    for (int round = 0; argc > 2 && round < 10; round++) {
        int status = 1;
        pthread_mutex_lock(&in_the_loader);
        if (fork() == 0) _exit(load_once(argv[1]) + load_once(argv[1]) != 4);
        pthread_mutex_unlock(&in_the_loader);
        if (wait(&status) < 0 || status != 0) return 1;
    }
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    return printf("done %d\n", load_once(argv[1])) < 0;
}
#endif
