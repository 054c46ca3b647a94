!@ flags: -g
!@ link: -lhipblas

! A mistake in Fortran that reaches HIP through hipBLAS. See mistakes.c for the comments.
program through_hipblas
  use iso_c_binding
  use omp_lib
  implicit none

  interface
    integer(c_int) function set_vector(n, bytes, x, incx, y, incy) bind(c, name="hipblasSetVector")
      import
      integer(c_int), value :: n, bytes, incx, incy
      type(c_ptr), value :: x, y
    end function
  end interface

  real(c_double), target :: values(101) = 0
  type(c_ptr) :: vector
  integer(c_int) :: status

  vector = omp_target_alloc(800_c_size_t, 0) ! allocated
  status = set_vector(101, 8, c_loc(values), 1, vector, 1) ! called: out-of-bounds
  call omp_target_free(vector, 0)
end program
