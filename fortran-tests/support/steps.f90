! What every case does with its device memory, whatever the origin. A step is given the device's
! matrix and a host matrix with the same content, and does the same to both.
module steps
  use, intrinsic :: iso_c_binding
  use checks
  use hip_bindings
  implicit none
  private
  public :: bytes, element, run_steps

  ! The shape of that matrix.
  integer, parameter, public :: rows = 20, columns = 12, n = rows*columns

contains

  ! Only some cases ask for hipBLAS, whose start-up is costly.
  subroutine run_steps(matrix, a, with_blas)
    type(c_ptr), intent(in) :: matrix
    real(c_double), intent(inout) :: a(rows, columns)
    logical, intent(in) :: with_blas
    call hip_step(matrix, a)
    if (with_blas) call blas_step(matrix, a)
    call check_range(matrix)
  end subroutine

  pure integer(c_size_t) function bytes(count)
    integer, intent(in) :: count
    bytes = 8_c_size_t*count
  end function

  type(c_ptr) function element(matrix, row, column)
    type(c_ptr), intent(in) :: matrix
    integer, intent(in) :: row, column
    element = transfer(address(matrix) + bytes(row - 1 + rows*(column - 1)), matrix)
  end function

  integer(c_intptr_t) function address(memory)
    type(c_ptr), intent(in) :: memory
    address = transfer(memory, address)
  end function

  subroutine check_range(matrix)
    type(c_ptr), intent(in) :: matrix
    type(c_ptr) :: base
    integer(c_size_t) :: length

    call check_status(hipMemGetAddressRange(base, length, element(matrix, 2, 2)), 'the range query')
    call check(address(base) <= address(matrix), 'the base')
    call check(address(base) + length >= address(matrix) + bytes(n), 'the end')
    ! GCC pads its blocks, but not by much.
    call check(length < 4*bytes(n), 'the size')
  end subroutine

  ! A fill and copies in each direction, on columns and on a block.
  subroutine hip_step(matrix, a)
    type(c_ptr), intent(in) :: matrix
    real(c_double), intent(inout) :: a(rows, columns)
    real(c_double), target :: host(n)

    call check_status(hipMemcpy(c_loc(host), matrix, bytes(n), device_to_host), 'the copy out')
    call check_same(host, reshape(a, [n]), 'the copy out')
    host = -ramp(n)
    call check_status(hipMemset(element(matrix, 1, 2), 0, bytes(rows)), 'the fill')
    call check_status(hipMemcpy(element(matrix, 1, 3), c_loc(host), bytes(rows), host_to_device), &
                      'the copy in')
    call check_status(hipMemcpy(element(matrix, 1, 4), matrix, bytes(rows), device_to_device), &
                      'the copy within')
    call check_status(hipMemcpy2D(element(matrix, 5, 7), bytes(rows), c_loc(host), bytes(3), &
                                  bytes(3), 4_c_size_t, host_to_device), 'the block copy')
    call check_status(hipDeviceSynchronize(), 'hipDeviceSynchronize')

    a(:, 2) = 0
    a(:, 3) = -ramp(rows)
    a(:, 4) = a(:, 1)
    a(5:7, 7:10) = reshape(-ramp(12), [3, 4])
  end subroutine

  ! hipBLAS on columns, on rows through a stride, and on blocks through the leading dimension.
  subroutine blas_step(matrix, a)
    type(c_ptr), intent(in) :: matrix
    real(c_double), intent(inout) :: a(rows, columns)
    real(c_double), target :: host(columns)
    real(c_double) :: dot
    type(c_ptr) :: handle

    call check_status(hipblasCreate(handle), 'hipblasCreate')
    host = -ramp(columns)
    call check_status(hipblasSetVector(columns, 8, c_loc(host), 1, element(matrix, 2, 1), rows), &
                      'hipblasSetVector')
    call check_status(hipblasDaxpy(handle, rows, 3.0_c_double, matrix, 1, element(matrix, 1, 2), 1), &
                      'hipblasDaxpy')
    call check_status(hipblasDgemm(handle, blas_no_transpose, blas_no_transpose, 7, 4, 3, &
                                   2.0_c_double, matrix, rows, element(matrix, 11, 4), rows, &
                                   -1.0_c_double, element(matrix, 5, 9), rows), 'hipblasDgemm')
    call check_status(hipblasDdot(handle, columns, element(matrix, 6, 1), rows, &
                                  element(matrix, 1, 10), 1, dot), 'hipblasDdot')
    call check_status(hipblasDestroy(handle), 'hipblasDestroy')

    a(2, :) = -ramp(columns)
    a(:, 2) = a(:, 2) + 3*a(:, 1)
    a(5:11, 9:12) = 2*matmul(a(1:7, 1:3), a(11:13, 4:7)) - a(5:11, 9:12)
    call check_same([dot], [dot_product(a(6, :), a(1:columns, 10))], 'hipblasDdot')
  end subroutine

end module
