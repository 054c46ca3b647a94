/* A PMPI tool, which says so when it is called. */
//@ shared
//@ openmp: none
//@ hip: none
#include <mpi.h>
#include <stdio.h>

int MPI_Sendrecv(const void *out, int count, MPI_Datatype type, int to, int tag, void *in, int room,
                 MPI_Datatype its_type, int from, int its_tag, MPI_Comm group, MPI_Status *status) {
    puts("the tool has seen an exchange");
    return PMPI_Sendrecv(out, count, type, to, tag, in, room, its_type, from, its_tag, group, status);
}
