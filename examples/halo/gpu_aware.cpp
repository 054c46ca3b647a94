// MPI ranks smooth a ring of cells. OpenMP owns the arrays and does the arithmetic, and the halos
// go to a GPU-aware MPI as device pointers. The program makes no HIP call and does not link HIP.
// docs/guide/mpi.md shows how to build and start it.
#include "ring.h"

#include <omp.h>

// `u` is mapped.
static void smooth(double *u, int rank, int ranks) {
    const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    double *on_gpu = nullptr;
#pragma omp target data map(alloc : u[0 : 2 * width]) use_device_ptr(u)
    on_gpu = u;

    for (int step = 0; step < steps; step++) {
        const int now = step % 2 * width, next = width - now;
        MPI_Sendrecv(&on_gpu[now + 1], 1, MPI_DOUBLE, left, 0, &on_gpu[now + cells + 1], 1,
                     MPI_DOUBLE, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(&on_gpu[now + cells], 1, MPI_DOUBLE, right, 1, &on_gpu[now], 1, MPI_DOUBLE,
                     left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target teams distribute parallel for
        for (int i = 1; i <= cells; i++)
            u[next + i] = 0.25 * (u[now + i - 1] + 2 * u[now + i] + u[now + i + 1]);
    }
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(omp_get_num_devices() > 0, "OpenMP found no GPU");
    omp_set_default_device(rank % omp_get_num_devices());

    std::vector<double> storage = first_generations(rank);
    double *u = storage.data();
#pragma omp target data map(tofrom : u[0 : 2 * width])
    smooth(u, rank, ranks);

    check_answer(u, rank, ranks);
    MPI_Finalize();
    return 0;
}
