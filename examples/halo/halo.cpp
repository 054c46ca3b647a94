// Two MPI ranks smooth a ring of cells, half each. OpenMP owns the arrays and does the
// arithmetic. Each rank reads its halo straight from the other's GPU memory, through a HIP IPC
// handle, so both must run on one node. docs/guide/mpi.md shows how to build and start it.
#include <hip/hip_runtime_api.h>
#include <mpi.h>
#include <omp.h>

#include <cstdio>
#include <vector>

constexpr int cells = 64;        // of one rank
constexpr int width = cells + 2; // with a halo cell at each end
constexpr int steps = 10;

static void require(bool ok, const char *problem) {
    if (!ok) {
        std::fprintf(stderr, "halo: %s\n", problem);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void hip(hipError_t status) { require(status == hipSuccess, hipGetErrorString(status)); }

static double initial(int cell) { return cell * cell % 17; }

// The whole ring on the CPU. Quarters of small integers are exact, so the GPU must match it.
static std::vector<double> reference() {
    constexpr int n = 2 * cells;
    std::vector<double> now(n), next(n);
    for (int i = 0; i < n; i++)
        now[i] = initial(i);
    for (int step = 0; step < steps; step++, now.swap(next))
        for (int i = 0; i < n; i++)
            next[i] = 0.25 * (now[(i + n - 1) % n] + 2 * now[i] + now[(i + 1) % n]);
    return now;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(ranks == 2, "start exactly two ranks");
    require(omp_get_num_devices() > 0, "OpenMP found no GPU");
    omp_set_default_device(rank % omp_get_num_devices());
    hip(hipSetDevice(omp_get_default_device()));

    // Two generations, which take turns as the old and the new one.
    std::vector<double> storage(2 * width);
    double *u = storage.data();
    for (int i = 0; i < cells; i++)
        u[1 + i] = initial(rank * cells + i);

#pragma omp target data map(tofrom : u[0 : 2 * width])
    {
        double *mine = nullptr, *theirs = nullptr;
#pragma omp target data use_device_ptr(u)
        mine = u;

        hipIpcMemHandle_t handle;
        hip(hipIpcGetMemHandle(&handle, mine));
        MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, 1 - rank, 0, 1 - rank, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        hip(hipIpcOpenMemHandle((void **)&theirs, handle, hipIpcMemLazyEnablePeerAccess));

        for (int step = 0; step < steps; step++) {
            const int now = step % 2 * width, next = width - now;
            MPI_Barrier(MPI_COMM_WORLD); // the other rank has finished the last step
            hip(hipMemcpy(&mine[now], &theirs[now + cells], sizeof(double), hipMemcpyDefault));
            hip(hipMemcpy(&mine[now + cells + 1], &theirs[now + 1], sizeof(double),
                          hipMemcpyDefault));
#pragma omp target teams distribute parallel for
            for (int i = 1; i <= cells; i++)
                u[next + i] = 0.25 * (u[now + i - 1] + 2 * u[now + i] + u[now + i + 1]);
        }

        hip(hipIpcCloseMemHandle(theirs));
        MPI_Barrier(MPI_COMM_WORLD); // an array may be unmapped only when nobody has it open
    }

    const std::vector<double> expected = reference();
    for (int i = 0; i < cells; i++)
        require(u[steps % 2 * width + 1 + i] == expected[rank * cells + i], "wrong answer");
    std::printf("rank %d: all %d cells are right after %d steps\n", rank, cells, steps);
    MPI_Finalize();
}
