/* Three steps of a job on two ranks. Its arguments add mistakes: `race`, and then `overrun`. */

//@ flags: -g -fno-optimize-sibling-calls

#include <hip/hip_runtime_api.h>
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

enum { N = 8192 };
static double field[N], halo[10];

int main(int argc, char **argv) {
    int rank, status = 0;
    void *staged;
    hipStream_t stream;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    status |= hipStreamCreate(&stream) | hipHostMalloc(&staged, sizeof field, 0);
#pragma omp target enter data map(to : field)
    double *on_gpu = omp_get_mapped_ptr(field, 0);
    for (int step = 0; step < 3; step++) {
        status |= hipMemcpyAsync(on_gpu, staged, sizeof field, hipMemcpyHostToDevice, stream); /* copy */
        if (argc < 2) status |= hipStreamSynchronize(stream);
#pragma omp target /* region */
        field[0] += 1;
        status |= hipStreamSynchronize(stream);
#pragma omp target update from(field[0 : 100]) /* update */
        MPI_Irecv(on_gpu, 10, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request); /* receive */
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(rank * 100000);
        MPI_Send(halo, 10, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD); /* send */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (argc > 2) (void)hipMemset(on_gpu, 0, sizeof field + 1);
#pragma omp target exit data map(delete : field)
    return status | hipHostFree(staged) | MPI_Finalize();
}
