! A device address from OpenACC's `host_data`, which gfortran serves with the same runtime.
!@ needs: hipblas
!@ openmp: openacc
!@ source: support/checks.f90 support/hip_bindings.f90 support/steps.f90
!@ link: -lhipblas

!@ case: allocatable
!@ without-shim[small]: fails
program host_data
  use, intrinsic :: iso_c_binding
  use checks
  use steps
  implicit none
  real(c_double), allocatable :: a(:)
  real(c_double) :: expected(n)

  expected = ramp(n)
  allocate (a, source=expected)
  !$acc data copy(a)
  call exercise(a, expected)
  call check_same(a, ramp(n), 'the host copy')
  !$acc end data
  call check_same(a, expected, 'what came back')

contains

  ! gfortran refuses an allocatable in `use_device`, but takes it as a dummy argument.
  subroutine exercise(matrix, twin)
    real(c_double), intent(inout), target :: matrix(n)
    real(c_double), intent(inout) :: twin(n)
    !$acc host_data use_device(matrix)
    call run_steps(c_loc(matrix), twin, with_blas=.false.)
    !$acc end host_data
  end subroutine

end program
