! Device addresses from `use_device_addr`, for each kind of Fortran array. flang 19
! lacks the clause. portable.f90 has the control: the same steps on hipMalloc memory.
!@ needs: hipblas
!@ source: support/checks.f90 support/hip_bindings.f90 support/steps.f90
!@ link: -lhipblas
!@ without-shim[small]: fails
module clause_cases
  use, intrinsic :: iso_c_binding
  use omp_lib
  use checks
  use steps
  implicit none

  type :: field
    real(c_double), allocatable :: values(:)
  end type

  real(c_double), target :: module_array(n)
  !$omp declare target(module_array)

contains

  ! `a` is present on the device.
  subroutine check_on_device(a, expected)
    real(c_double), intent(in) :: a(n), expected(n)
    real(c_double) :: seen(n)
    logical :: on_host
    !$omp target map(alloc: a) map(from: seen, on_host)
    on_host = omp_is_initial_device()
    seen = a
    !$omp end target
    call check(.not. on_host, 'the region ran on the host')
    call check_same(seen, expected, 'what the kernel read')
  end subroutine

  ! `a` is present, and holds 1, 2, 3 and so on.
  subroutine exercise_dummy(a)
    real(c_double), intent(inout), target, contiguous :: a(:)
    real(c_double) :: expected(n)
    expected = ramp(n)
    !$omp target data use_device_addr(a)
    call run_steps(c_loc(a), expected, with_blas=.false.)
    !$omp end target data
    call check_on_device(a, expected)
  end subroutine

  ! Allocated anew in each round, so that a block is freed and comes back.
!@ case: allocatable
!@ bars: small large
  subroutine allocatable_array()
    real(c_double), allocatable, target :: a(:, :)
    real(c_double) :: expected(n)
    integer :: round
    do round = 1, 3
      expected = round*ramp(n)
      allocate (a, source=reshape(expected, [rows, columns]))
      !$omp target data map(tofrom: a)
      !$omp target data use_device_addr(a)
      call run_steps(c_loc(a), expected, with_blas=round == 3)
      !$omp end target data
      call check_on_device(a, expected)
      !$omp end target data
      call check_same(reshape(a, [n]), expected, 'what came back')
      deallocate (a)
    end do
  end subroutine

  ! One plane of an array that is mapped whole. Its neighbours must not change.
!@ case: section
!@ bars: small large
  subroutine section()
    real(c_double), allocatable, target :: a(:, :, :)
    real(c_double) :: expected(3*n)
    expected = ramp(3*n)
    allocate (a(rows, columns, -1:1), source=reshape(expected, [rows, columns, 3]))
    !$omp target data map(tofrom: a)
    !$omp target data use_device_addr(a)
    call run_steps(c_loc(a(:, :, 0)), expected(n + 1:2*n), with_blas=.false.)
    !$omp end target data
    !$omp end target data
    call check_same(reshape(a, [3*n]), expected, 'what came back')
  end subroutine

!@ case: pointer
  subroutine pointer_array()
    real(c_double), pointer, contiguous :: a(:)
    real(c_double) :: expected(n)
    expected = ramp(n)
    allocate (a, source=expected)
    !$omp target enter data map(to: a)
    !$omp target data use_device_addr(a)
    call run_steps(c_loc(a), expected, with_blas=.false.)
    !$omp end target data
    call check_on_device(a, expected)
    !$omp target exit data map(delete: a)
    deallocate (a)
  end subroutine

!@ case: component
  subroutine component()
    type(field), target :: density
    allocate (density%values, source=ramp(n))
    ! gfortran 14 refuses to map the component by its own name.
    associate (values => density%values)
      !$omp target enter data map(to: values)
      call exercise_dummy(density%values)
      !$omp target exit data map(delete: values)
    end associate
  end subroutine

!@ case: declare_target
  subroutine declare_target()
    module_array = ramp(n)
    !$omp target update to(module_array)
    call exercise_dummy(module_array)
  end subroutine

end module

program clauses
  use clause_cases
  implicit none
  select case (case_name())
  case ('allocatable')
    call allocatable_array()
  case ('section')
    call section()
  case ('pointer')
    call pointer_array()
  case ('component')
    call component()
  case ('declare_target')
    call declare_target()
  case default
    call check(.false., 'the name of the case')
  end select
end program
