! Conjugate gradients: OpenMP kernels and hipBLAS work on the same mapped arrays, and an
! `omp interop` stream orders them. Solves A x = b for the tridiagonal A = (-1, 8, -1).
!
!   gfortran -fopenmp -foffload=amdgcn-amdhsa -I$HIPFORT/include/hipfort/amdgcn omphip.f90 cg.f90 \
!            -lomphip -lhipfort-amdgcn -lhipblas -lamdhip64
!
! `omp interop` needs GCC 15. With an older one, take the stream from omphip_stream_create, and
! wait for it with hipStreamSynchronize.
module conjugate_gradients
  use, intrinsic :: iso_c_binding, only: c_double, c_loc, c_ptr
  use hipfort_check, only: hipblasCheck
  use hipfort_hipblas
  use omp_lib
  implicit none
  integer, parameter :: n = 256

contains

  ! Row i of A times v.
  real(c_double) function row_times(v, i)
    !$omp declare target
    real(c_double), intent(in) :: v(n)
    integer, value :: i
    row_times = 8*v(i)
    if (i > 1) row_times = row_times - v(i - 1)
    if (i < n) row_times = row_times - v(i + 1)
  end function

  ! All four are device arrays. On entry x is 0 and r is b. Returns the number of iterations.
  integer function solve(x, r, p, q) result(iterations)
    real(c_double), intent(inout), target :: x(n), r(n), p(n), q(n)
    real(c_double), target :: rr, pq
    real(c_double) :: previous_rr, alpha, beta
    integer(omp_interop_kind) :: interop
    type(c_ptr) :: blas
    integer :: i

    !$omp interop init(prefer_type("hip"), targetsync: interop)
    call hipblasCheck(hipblasCreate(blas))
    call hipblasCheck(hipblasSetStream(blas, omp_get_interop_ptr(interop, omp_ipr_targetsync)))

    call hipblasCheck(hipblasDdot(blas, n, c_loc(r), 1, c_loc(r), 1, c_loc(rr)))
    beta = 0
    iterations = 0
    do while (rr > 1d-18 .and. iterations < n)
      !$omp target teams distribute parallel do has_device_addr(p, r)
      do i = 1, n
        p(i) = r(i) + beta*p(i)
      end do
      !$omp target teams distribute parallel do has_device_addr(p, q)
      do i = 1, n
        q(i) = row_times(p, i)
      end do

      call hipblasCheck(hipblasDdot(blas, n, c_loc(p), 1, c_loc(q), 1, c_loc(pq)))
      alpha = rr/pq
      previous_rr = rr
      call hipblasCheck(hipblasDaxpy(blas, n, -alpha, c_loc(q), 1, c_loc(r), 1))
      call hipblasCheck(hipblasDdot(blas, n, c_loc(r), 1, c_loc(r), 1, c_loc(rr)))
      call hipblasCheck(hipblasDaxpy(blas, n, alpha, c_loc(p), 1, c_loc(x), 1))
      beta = rr/previous_rr
      iterations = iterations + 1

      ! The last daxpy may still be reading p, which the next kernel writes.
      !$omp interop use(interop)
    end do

    call hipblasCheck(hipblasDestroy(blas))
    !$omp interop destroy(interop)
  end function

end module

program cg
  use conjugate_gradients
  use hipfort, only: hipSetDevice
  use hipfort_check, only: hipCheck
  use omphip
  implicit none
  real(c_double), allocatable :: exact(:), x(:), r(:), p(:), q(:)
  real(c_double) :: error
  integer :: i, hip_device, iterations

  ! hipBLAS works on HIP's current device, whose number need not be OpenMP's.
  if (omphip_get_hip_device(omp_get_default_device(), hip_device) /= OMPHIP_STATUS_SUCCESS) then
    print '(a)', omphip_last_message()
    error stop
  end if
  call hipCheck(hipSetDevice(hip_device))

  allocate (exact(n), x(n), r(n), p(n), q(n), source=0d0)
  exact(:) = [(sin(dble(i*i)), i=1, n)]
  r(:) = [(row_times(exact, i), i=1, n)]

  !$omp target data map(tofrom: x) map(to: r, p) map(alloc: q)
  !$omp target data use_device_addr(x, r, p, q)
  iterations = solve(x, r, p, q)
  !$omp end target data
  !$omp end target data

  error = sum(abs(x - exact))
  print '(i0, a, es7.1)', iterations, ' iterations, error ', error
  if (.not. error < 1d-8) error stop
end program
