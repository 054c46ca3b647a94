! The OpenMP half of the program: a target region fills an array, and a HIP kernel scales it.
program mixed
  use, intrinsic :: iso_c_binding
  use omp_lib
  implicit none
  interface
    integer(c_int) function hip_scale(x, n, factor) bind(c, name="scale")
      import :: c_double, c_int, c_ptr
      type(c_ptr), value :: x
      integer(c_int), value :: n
      real(c_double), value :: factor
    end function
  end interface
  integer(c_int), parameter :: n = 100
  real(c_double), target :: x(n)
  integer :: i, status

  !$omp target data map(from: x)
  !$omp target teams distribute parallel do
  do i = 1, n
    x(i) = i
  end do
  status = hip_scale(omp_get_mapped_ptr(c_loc(x), omp_get_default_device()), n, 2.0_c_double)
  !$omp end target data
  print '(i0, 2(1x, i0))', nint(x(1)), nint(x(2)), nint(x(n))
  if (status /= 0) error stop "HIP has failed"
end program
