! Checks that end the program with the statuses by which the runner tells outcomes apart.
module checks
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: case_name, check, check_same, check_status, ramp

contains

  function case_name() result(name)
    character(len=32) :: name
    call get_command_argument(1, name)
  end function

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: what
    if (condition) return
    write (error_unit, '(2a)') 'wrong: ', what
    stop 10
  end subroutine

  ! HIP and hipBLAS both return 0 for success.
  subroutine check_status(status, what)
    integer(c_int), intent(in) :: status
    character(len=*), intent(in) :: what
    if (status == 0) return
    write (error_unit, '(2a,i0)') what, ' returned ', status
    stop 11
  end subroutine

  ! Exactly the same: the tests use whole numbers.
  subroutine check_same(actual, expected, what)
    real(c_double), intent(in) :: actual(:), expected(:)
    character(len=*), intent(in) :: what
    integer :: i
    call check(size(actual) == size(expected), what//': size')
    do i = 1, size(actual)
      if (abs(actual(i) - expected(i)) <= 0) cycle
      write (error_unit, '(a,i0,a,g0,a,g0)') 'element ', i, ' is ', actual(i), ', not ', expected(i)
      call check(.false., what)
    end do
  end subroutine

  ! 1, 2, ..., n
  pure function ramp(n) result(values)
    integer, intent(in) :: n
    real(c_double) :: values(n)
    integer :: i
    values = [(real(i, c_double), i=1, n)]
  end function

end module
