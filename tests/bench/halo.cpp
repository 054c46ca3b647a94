// The halo examples, each beside a version of it on hipMalloc memory.
//@ flags: -O2 ${MPI_CFLAGS}
//@ link: ${MPI_LIBS}
#include "../../examples/halo/ring.h"
#include "versions.h"

namespace through_ipc {
#include "../../examples/halo/halo.cpp"
}
namespace through_mpi {
#include "../../examples/halo/gpu_aware.cpp"
}

CASE(halo) {
    int rank, ranks;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    compare_versions("`halo.cpp`", first_generations(rank), rank == 0, 41,
                     [&](double *u) { through_ipc::smooth(u, rank, ranks); });
    compare_versions("`gpu_aware.cpp`", first_generations(rank), rank == 0, 41,
                     [&](double *u) { through_mpi::smooth(u, rank, ranks); });
    MPI_Finalize();
}
