/* A process of two threads, and its child, that never end: for the scenario that tests time-outs. */
//@ openmp: none
//@ hip: none
#include <pthread.h>
#include <unistd.h>

__attribute__((noinline)) void *wait_on_a_second_thread(void *unused) {
    for (;;)
        pause();
    return unused;
}

__attribute__((noinline)) void wait_in_another_session(void) {
    setsid();
    for (;;)
        pause();
}

int main(void) {
    if (fork() == 0)
        wait_in_another_session();
    pthread_t thread;
    pthread_create(&thread, NULL, wait_on_a_second_thread, NULL);
    return pthread_join(thread, NULL);
}
