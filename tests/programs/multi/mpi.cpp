// Two ranks of a real MPI, which talk through shared memory.
//@ compilers: clang gcc
//@ needs: mpi simulator
//@ flags: ${MPI_CFLAGS}
//@ link: ${MPI_LIBS}
//@ launcher: ${MPIRUN} -n 2 -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1
//@ env: UCX_TLS=self,sm
//@ stdout: rank 0 passed
//@ stdout: rank 1 passed
#include "sharing.h"

#include <cstdio>
#include <mpi.h>

static int my_rank() {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static void trade(void *bytes, size_t size) {
    const int other = 1 - my_rank();
    MPI_Sendrecv_replace(bytes, static_cast<int>(size), MPI_BYTE, other, 0, other, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void in_each_rank(void (*work)()) {
    MPI_Init(nullptr, nullptr);
    work();
    std::printf("rank %d passed\n", my_rank());
    MPI_Finalize();
}

//@ origins: target_alloc map
//@ bars: small large
//@ gpus[large]: 2
//@ only: clang|small
//@ only: !target_alloc|large
//@ control-fails[hip5.7]: hipIpcCloseMemHandle of HIP 5.7 detaches the wrong address, and leaks
CASE(same_sizes) { in_each_rank(reallocate_same_sizes); }

//@ origins: map
//@ vram-mib: 256
//@ env: LIBOMPTARGET_HEAP_SIZE=1048576 GCN_HEAP_SIZE=1048576
//@ control-fails[hip5.7]: hipIpcCloseMemHandle of HIP 5.7 detaches the wrong address, and leaks
CASE(new_sizes) { in_each_rank(reallocate_new_sizes); }
