/* A program for the sanitizers. With an argument it leaks, which they must still report. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OPTIONS
const char *__asan_default_options(void) { return OPTIONS; }
#endif

static void *allocate(void *leaks) {
    void *volatile memory = malloc(77);
    if (!leaks)
        free(memory);
    memory = NULL;
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, argc > 1 ? argv : NULL);
    pthread_join(thread, NULL);
    const pid_t child = fork();
    if (child == 0)
        _exit(5);
    int status = 0;
    waitpid(child, &status, 0);
    printf("child %d\n", WEXITSTATUS(status));
    return fflush(stdout);
}
