! GPU-aware MPI from Fortran, on mapped arrays and on omp_target_alloc memory.
!@ only: hip6.4|mpich
!@ only: hip5.7|hip6.4
!@ needs: mpi openmpi simulator
!@ source: ucx_witness.c /fortran-tests/support/checks.f90
!@ variant: mpich MPI=mpich
!@ variant: openmpi MPI=openmpi
!@ flags[mpich]: -I${MPI_MODULES}/mpich
!@ flags[openmpi]: -I${MPI_MODULES}/openmpi
!@ link[mpich]: -rdynamic -lmpichfort ${MPI_LIBS}
!@ link[openmpi]: -rdynamic -lmpi_usempif08 ${OPENMPI_LIBS}
!@ launcher: tests/programs/mpi/two-ranks
!@ env: STACK_NETWORK=loopback
!@ bars: small large
!@ stdout: rank 0 passed
!@ stdout: rank 1 passed

!@ case: arrays
!@ without-shim[hip6.4 mpich small]: fails
program fortran
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use omp_lib
  use checks
  implicit none

  interface
    integer(c_int64_t) function take_rocm_ipc_bytes() bind(c)
      import :: c_int64_t
    end function
    integer(c_int) function hipMemcpy(to, from, size, kind) bind(c, name='hipMemcpy')
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: size
      integer(c_int), value :: kind
    end function
  end interface

  ! Each array has one column for each rank.
  integer, parameter :: n = 32768
  integer(c_size_t), parameter :: bytes = 2*n*8
  real(c_double), allocatable, target :: early(:, :), late(:, :), host(:, :)
  real(c_double), pointer, contiguous :: raw(:, :)
  type(c_ptr) :: block
  integer :: rank, round = 0, life

  allocate (early(n, 0:1), late(n, 0:1), host(n, 0:1))
  !$omp target enter data map(alloc: early)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  !$omp target data use_device_addr(early)
  call send_touch_send(early)
  !$omp end target data
  !$omp target exit data map(delete: early)

  do life = 1, 2
    !$omp target data map(alloc: late) use_device_addr(late)
    call send_touch_send(late)
    !$omp end target data
    block = omp_target_alloc(bytes, 0)
    call c_f_pointer(block, raw, [n, 2])
    call send_touch_send(raw)
    call omp_target_free(block, 0)
  end do
  call MPI_Finalize()
  print '(a,i0,a)', 'rank ', rank, ' passed'

contains

  subroutine send_touch_send(device)
    real(c_double), intent(inout), target :: device(n, 0:1)
    integer(c_int), parameter :: device_to_host = 2
    call send_in_three_ways(device)
    host = 0
    call check_status(hipMemcpy(c_loc(host), c_loc(device), bytes, device_to_host), 'hipMemcpy')
    call check_same(host(:, 1), column(1), 'what HIP read')
    call send_in_three_ways(device)
  end subroutine

  subroutine send_in_three_ways(device)
    real(c_double), intent(inout), target, asynchronous :: device(n, 0:1)
    type(MPI_Request) :: requests(2)
    integer :: other, root
    other = 1 - rank

    call prepare(c_loc(device))
    call MPI_Sendrecv(device(:, rank), n, MPI_DOUBLE_PRECISION, other, 0, device(:, other), n, &
                      MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call check_exchange(c_loc(device), 'MPI_Sendrecv')

    call prepare(c_loc(device))
    call MPI_Irecv(device(:, other), n, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(device(:, rank), n, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check_exchange(c_loc(device), 'MPI_Isend')

    call prepare(c_loc(device))
    do root = 0, 1
      call MPI_Bcast(device(:, root), n, MPI_DOUBLE_PRECISION, root, MPI_COMM_WORLD)
    end do
    call check_exchange(c_loc(device), 'MPI_Bcast')
  end subroutine

  function column(owner)
    integer, intent(in) :: owner
    real(c_double), allocatable :: column(:)
    column = ramp(n) + 2*round + owner
  end function

  ! Gives this rank's column new numbers, and clears the other.
  subroutine prepare(device)
    type(c_ptr), value :: device
    round = round + 1
    host = 0
    host(:, rank) = column(rank)
    call check_status(omp_target_memcpy(device, c_loc(host), bytes, 0_c_size_t, 0_c_size_t, 0, &
                                        omp_get_initial_device()), 'omp_target_memcpy')
  end subroutine

  ! Both columns have arrived, and UCX's rocm_ipc transport moved them.
  subroutine check_exchange(device, what)
    type(c_ptr), value :: device
    character(len=*), intent(in) :: what
    integer(c_int64_t) :: ipc_bytes
    ipc_bytes = take_rocm_ipc_bytes()
    call MPI_Allreduce(MPI_IN_PLACE, ipc_bytes, 1, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD)
    call check(ipc_bytes >= bytes, what//' did not use rocm_ipc')
    call check_status(omp_target_memcpy(c_loc(host), device, bytes, 0_c_size_t, 0_c_size_t, &
                                        omp_get_initial_device(), 0), 'omp_target_memcpy')
    call check_same(host(:, 0), column(0), what)
    call check_same(host(:, 1), column(1), what)
  end subroutine

end program
