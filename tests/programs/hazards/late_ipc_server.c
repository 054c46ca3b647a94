/* A preloaded library that does to ROCr's IPC server what a busy machine can: the thread is slow to
 * see the request to stop. It fails the process if ROCr has gone before the thread has. */
//@ shared
//@ openmp: none
//@ hip: none
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_int server = -1;

int listen(int socket, int backlog) {
    const __typeof__(&listen) next = dlsym(RTLD_NEXT, "listen");
    server = socket;
    return next(socket, backlog);
}

int accept(int socket, __SOCKADDR_ARG address, socklen_t *length) {
    const int connection = accept4(socket, address, length, 0);
    usleep(300000);
    return connection;
}

static void check_has_ended(int status, void *nothing) {
    (void)status, (void)nothing;
    if (server < 0)
        return;
    if (fcntl(server, F_GETFD) != -1) {
        fputs("the server has outlived ROCr\n", stderr);
        abort();
    }
    puts("the server has ended");
}

/* This handler belongs to no library, and is older than the one that runs their destructors. */
__attribute__((constructor)) static void construct(void) { on_exit(check_has_ended, NULL); }
