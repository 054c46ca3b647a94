// GPU-aware MPI in a program that never loads HIP.
//@ compilers: clang gcc
//@ only: clang|openmpi
//@ only: gcc|mpich
//@ hip: none
//@ only: hip5.7|hip6.4
//@ needs: mpi openmpi simulator
//@ source: ucx_witness.c
//@ variant: mpich MPI=mpich
//@ variant: openmpi MPI=openmpi
//@ flags[mpich]: ${MPI_CFLAGS}
//@ flags[openmpi]: ${OPENMPI_CFLAGS}
//@ link[mpich]: -rdynamic ${MPI_LIBS}
//@ link[openmpi]: -rdynamic ${OPENMPI_LIBS}
//@ launcher: tests/programs/mpi/two-ranks
//@ env: STACK_NETWORK=loopback
//@ bars: small large
//@ gpus[clang large]: 2
//@ stdout: rank 0 passed
//@ stdout: rank 1 passed
#include "traffic.h"

#include <link.h>

#include <cstring>

// One block from omp_target_alloc, and one mapped array.
class Blocks {
  public:
    explicit Blocks(size_t size) : host(size) {
        allocated = static_cast<unsigned char *>(omp_target_alloc(size, device));
        [[maybe_unused]] unsigned char *array = host.data();
#pragma omp target enter data map(alloc : array[0 : size]) device(device)
    }
    Blocks(const Blocks &) = delete;
    Blocks &operator=(const Blocks &) = delete;
    ~Blocks() {
        [[maybe_unused]] unsigned char *array = host.data();
#pragma omp target exit data map(delete : array[0 : host.size()]) device(device)
        omp_target_free(allocated, device);
    }

    void send() {
        run_traffic({"target_alloc", allocated, device});
        unsigned char *array = host.data();
#pragma omp target data use_device_ptr(array) device(device)
        run_traffic({"map", array, device});
    }

  private:
    const int device = my_device();
    Bytes host;
    unsigned char *allocated;
};

static bool hip_is_loaded() {
    const auto is_hip = [](dl_phdr_info *module, size_t, void *) {
        return std::strstr(module->dlpi_name, "libamdhip64") ? 1 : 0;
    };
    return dl_iterate_phdr(is_hip, nullptr);
}

//@ without-shim[hip6.4 clang]: fails
CASE(allocated_first) {
    {
        Blocks early(ROOM);
        MPI_Init(nullptr, nullptr);
        early.send();
    }
    for (size_t size : {ROOM, ROOM + 4096})
        Blocks(size).send();
    CHECK(!hip_is_loaded());
    finish();
}

// GCC starts its offloading late, so here it is UCX that loads and starts ROCr.
//@ only: gcc
CASE(mpi_first) {
    MPI_Init(nullptr, nullptr);
    for (size_t size : {ROOM, ROOM, ROOM + 4096})
        Blocks(size).send();
    CHECK(!hip_is_loaded());
    finish();
}

#pragma omp begin declare target
unsigned char field[1 << 18];
#pragma omp end declare target

// ROCr cannot share a variable, so UCX must go on taking it for the host's.
//@ only: large
//@ control-fails[openmpi]: under Open MPI, UCX finds the variable by itself and has ROCr share it, which aborts
//@ without-shim: passes
CASE(a_declare_target_array) {
    MPI_Init(nullptr, nullptr);
    constexpr int SIZE = sizeof field;
    const Bytes sent = pattern(SIZE);
    std::memcpy(field, my_rank() == 0 ? sent.data() : Bytes(SIZE).data(), SIZE);
#pragma omp target update to(field) device(my_device())
    void *on_device = omp_get_mapped_ptr(field, my_device());
    if (my_rank() == 0)
        MPI_Send(on_device, SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(on_device, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target update from(field) device(my_device())
    CHECK_BYTES(field, sent.data(), SIZE);
    finish();
}
