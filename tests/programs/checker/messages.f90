! One mistake with MPI through each of Fortran's three bindings. With an argument, all are mended.
!@ flags: -g -fallow-argument-mismatch -Wno-unused-parameter
module mistakes
  implicit none
  logical :: mended
  real(8) :: field(1000) = 0, other(1000) = 0
contains
  subroutine through_the_include_file(buffer)
    include 'mpif.h'
    real(8) :: buffer(1000)
    integer :: request, status(MPI_STATUS_SIZE), error
    call MPI_Irecv(buffer, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, error)
    call MPI_Send(other, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF, error)
    if (.not. mended) call upload()
    call MPI_Wait(request, status, error)
    call upload()
  end subroutine

  subroutine through_the_module(buffer)
    use mpi
    real(8) :: buffer(1000)
    integer :: requests(1), error
    call MPI_Irecv(buffer, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF, requests(1), error)
    call MPI_Send(other, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF, error)
    if (.not. mended) call upload()
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error)
    call upload()
  end subroutine

  subroutine through_f08(buffer)
    use mpi_f08
    real(8), asynchronous :: buffer(1000)
    type(MPI_Request) :: request
    call MPI_Irecv(buffer, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send(other, 10, MPI_REAL8, 0, 0, MPI_COMM_SELF)
    if (.not. mended) call upload()
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call upload()
  end subroutine

  subroutine upload()
    !$omp target update to(field)
  end subroutine
end module

program messages
  use mistakes
  use mpi_f08, only: MPI_Init, MPI_Finalize
  implicit none
  mended = command_argument_count() > 0
  call MPI_Init()
  !$omp target enter data map(to: field)
  !$omp target data use_device_addr(field)
  call through_the_include_file(field)
  call through_the_module(field)
  call through_f08(field)
  !$omp end target data
  call MPI_Finalize()
end program
