! Device addresses from OpenMP's routines and `use_device_ptr`, given to HIP and hipBLAS
! through iso_c_binding. flang 19 compiles no more than this.
!@ compilers: gcc flang
!@ needs: hipblas
!@ source: support/checks.f90 support/hip_bindings.f90 support/steps.f90
!@ link: -lhipblas
module portable_cases
  use, intrinsic :: iso_c_binding
  use omp_lib
  use checks
  use hip_bindings
  use steps
  implicit none

contains

  ! Doubles an array that is present on the device, and returns what the kernel saw.
  subroutine double_on_device(a, seen)
    real(c_double), intent(inout) :: a(n)
    real(c_double), intent(out) :: seen(n)
    integer :: i
    logical :: on_host
    on_host = .true.
    !$omp target parallel do map(tofrom: a, on_host) map(from: seen)
    do i = 1, n
      if (i == 1) on_host = omp_is_initial_device()
      seen(i) = a(i)
      a(i) = 2*a(i)
    end do
    call check(.not. on_host, 'the region ran on the host')
  end subroutine

  ! `a` is present, and holds 1, 2, 3 and so on.
  subroutine exercise(a, with_blas)
    real(c_double), intent(inout), target :: a(n)
    logical, intent(in) :: with_blas
    real(c_double) :: expected(n), seen(n)
    call double_on_device(a, seen)
    expected = 2*ramp(n)
    call run_steps(omp_get_mapped_ptr(c_loc(a), omp_get_default_device()), expected, with_blas)
    call double_on_device(a, seen)
    call check_same(seen, expected, 'what the kernel read')
  end subroutine

  subroutine exercise_pointer(memory, with_blas)
    type(c_ptr), intent(in) :: memory
    logical, intent(in) :: with_blas
    real(c_double), target :: a(n)
    integer(c_int) :: device
    device = omp_get_default_device()
    a = ramp(n)
    call check_status(omp_target_memcpy(memory, c_loc(a), bytes(n), 0_c_size_t, 0_c_size_t, &
                                        device, omp_get_initial_device()), 'omp_target_memcpy')
    call check_status(omp_target_associate_ptr(c_loc(a), memory, bytes(n), 0_c_size_t, device), &
                      'omp_target_associate_ptr')
    call exercise(a, with_blas)
    call check_status(omp_target_disassociate_ptr(c_loc(a), device), 'omp_target_disassociate_ptr')
  end subroutine

!@ case: hip_malloc
  subroutine hip_malloc()
    type(c_ptr) :: memory
    call check_status(hipMalloc(memory, bytes(n)), 'hipMalloc')
    call exercise_pointer(memory, with_blas=.true.)
    call check_status(hipFree(memory), 'hipFree')
  end subroutine

!@ case: target_alloc
!@ without-shim[small]: fails
  subroutine target_alloc()
    type(c_ptr) :: memory
    memory = omp_target_alloc(bytes(n), omp_get_default_device())
    call exercise_pointer(memory, with_blas=.false.)
    call omp_target_free(memory, omp_get_default_device())
  end subroutine

!@ case: allocatable
!@ without-shim[small]: fails
!@ bars: small large
  subroutine allocatable_array()
    real(c_double), allocatable :: a(:)
    allocate (a, source=ramp(n))
    !$omp target enter data map(to: a)
    call exercise(a, with_blas=.false.)
    !$omp target exit data map(delete: a)
    call check_same(a, ramp(n), 'the host copy')
  end subroutine

  ! Only the middle third is on the device.
!@ case: section
!@ without-shim[small]: fails
  subroutine section()
    real(c_double), allocatable :: a(:)
    allocate (a(3*n))
    a(n + 1:2*n) = ramp(n)
    !$omp target data map(to: a(n + 1:2*n))
    call exercise(a(n + 1:2*n), with_blas=.true.)
    !$omp end target data
  end subroutine

!@ case: use_device_ptr
!@ skip[flang hip5.7]: flang 19 gives a null pointer for use_device_ptr
!@ without-shim[small]: fails
  subroutine use_device_ptr()
    real(c_double), allocatable, target :: a(:)
    real(c_double) :: expected(n)
    type(c_ptr) :: memory
    expected = ramp(n)
    allocate (a, source=expected)
    memory = c_loc(a)
    !$omp target enter data map(to: a)
    !$omp target data use_device_ptr(memory)
    call run_steps(memory, expected, with_blas=.false.)
    !$omp end target data
    !$omp target exit data map(from: a)
    call check_same(a, expected, 'what came back')
  end subroutine

end module

program portable
  use portable_cases
  implicit none
  select case (case_name())
  case ('hip_malloc')
    call hip_malloc()
  case ('target_alloc')
    call target_alloc()
  case ('allocatable')
    call allocatable_array()
  case ('section')
    call section()
  case ('use_device_ptr')
    call use_device_ptr()
  case default
    call check(.false., 'the name of the case')
  end select
end program
