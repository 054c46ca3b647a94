// Two MPI ranks smooth a ring of cells, half each. OpenMP owns the arrays and does the
// arithmetic. Each rank reads its halo straight from the other's GPU memory, through a HIP IPC
// handle, so both must run on one node. docs/guide/mpi.md shows how to build and start it.
#include "ring.h"

#include <hip/hip_runtime_api.h>
#include <omp.h>

static void hip(hipError_t status) { require(status == hipSuccess, hipGetErrorString(status)); }

// `u` is mapped.
static void smooth(double *u, int rank, int ranks) {
    require(ranks == 2, "start exactly two ranks");
    double *mine = nullptr, *theirs = nullptr;
#pragma omp target data map(alloc : u[0 : 2 * width]) use_device_ptr(u)
    mine = u;

    hipIpcMemHandle_t handle;
    hip(hipIpcGetMemHandle(&handle, mine));
    MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    hip(hipIpcOpenMemHandle((void **)&theirs, handle, hipIpcMemLazyEnablePeerAccess));

    for (int step = 0; step < steps; step++) {
        const int now = step % 2 * width, next = width - now;
        MPI_Barrier(MPI_COMM_WORLD); // the other rank has finished the last step
        hip(hipMemcpyAsync(&mine[now], &theirs[now + cells], sizeof(double), hipMemcpyDefault));
        hip(hipMemcpyAsync(&mine[now + cells + 1], &theirs[now + 1], sizeof(double),
                           hipMemcpyDefault));
        hip(hipStreamSynchronize(nullptr));
#pragma omp target teams distribute parallel for
        for (int i = 1; i <= cells; i++)
            u[next + i] = 0.25 * (u[now + i - 1] + 2 * u[now + i] + u[now + i + 1]);
    }

    hip(hipIpcCloseMemHandle(theirs));
    MPI_Barrier(MPI_COMM_WORLD); // an array may be unmapped only when nobody has it open
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(omp_get_num_devices() > 0, "OpenMP found no GPU");
    omp_set_default_device(rank % omp_get_num_devices());
    hip(hipSetDevice(omp_get_default_device()));

    std::vector<double> storage = first_generations(rank);
    double *u = storage.data();
#pragma omp target data map(tofrom : u[0 : 2 * width])
    smooth(u, rank, ranks);

    check_answer(u, rank, ranks);
    MPI_Finalize();
    return 0;
}
