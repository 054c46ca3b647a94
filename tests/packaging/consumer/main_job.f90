! HIP fills a mapped array, and an OpenMP region reads it.
program main_job
  use, intrinsic :: iso_c_binding
  use omp_lib, only: omp_get_mapped_ptr
  implicit none

  interface
    integer(c_int) function hipMemset(pointer, byte, size) bind(c, name="hipMemset")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: pointer
      integer(c_int), value :: byte
      integer(c_size_t), value :: size
    end function
  end interface

  integer(c_int8_t), target :: bytes(1000)
  integer :: total, i

  bytes = 0
  total = 0
  !$omp target data map(to: bytes)
  if (hipMemset(omp_get_mapped_ptr(c_loc(bytes), 0), 7, c_sizeof(bytes)) /= 0) error stop "hipMemset failed"
  !$omp target map(total)
  do i = 1, 1000
    total = total + bytes(i)
  end do
  !$omp end target
  !$omp end target data
  print '(a, i0)', "sum ", total
end program
