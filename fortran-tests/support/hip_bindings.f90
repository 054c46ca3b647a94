! HIP and hipBLAS as a program binds them for itself, with iso_c_binding.
module hip_bindings
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_ptr, c_size_t
  implicit none

  integer(c_int), parameter :: host_to_device = 1, device_to_host = 2, device_to_device = 3
  integer(c_int), parameter :: blas_no_transpose = 111

  interface
    integer(c_int) function hipMemsetAsync(to, byte, bytes, stream) bind(c, name="hipMemsetAsync")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: to, stream
      integer(c_int), value :: byte
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function hipMalloc(memory, bytes) bind(c, name='hipMalloc')
      import
      type(c_ptr), intent(out) :: memory
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function hipFree(memory) bind(c, name='hipFree')
      import
      type(c_ptr), value :: memory
    end function

    integer(c_int) function hipDeviceSynchronize() bind(c, name='hipDeviceSynchronize')
      import
    end function

    integer(c_int) function hipMemset(memory, byte, bytes) bind(c, name='hipMemset')
      import
      type(c_ptr), value :: memory
      integer(c_int), value :: byte
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function hipMemcpy(to, from, bytes, direction) bind(c, name='hipMemcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
      integer(c_int), value :: direction
    end function

    integer(c_int) function hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, direction) &
      bind(c, name='hipMemcpy2D')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: to_pitch, from_pitch, width, height
      integer(c_int), value :: direction
    end function

    integer(c_int) function hipMemGetAddressRange(base, bytes, memory) &
      bind(c, name='hipMemGetAddressRange')
      import
      type(c_ptr), intent(out) :: base
      integer(c_size_t), intent(out) :: bytes
      type(c_ptr), value :: memory
    end function

    integer(c_int) function hipblasCreate(handle) bind(c, name='hipblasCreate')
      import
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int) function hipblasDestroy(handle) bind(c, name='hipblasDestroy')
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function hipblasSetVector(n, element_bytes, x, incx, y, incy) &
      bind(c, name='hipblasSetVector')
      import
      integer(c_int), value :: n, element_bytes, incx, incy
      type(c_ptr), value :: x, y
    end function

    integer(c_int) function hipblasDaxpy(handle, n, alpha, x, incx, y, incy) &
      bind(c, name='hipblasDaxpy')
      import
      type(c_ptr), value :: handle, x, y
      integer(c_int), value :: n, incx, incy
      real(c_double), intent(in) :: alpha
    end function

    integer(c_int) function hipblasDdot(handle, n, x, incx, y, incy, dot) &
      bind(c, name='hipblasDdot')
      import
      type(c_ptr), value :: handle, x, y
      integer(c_int), value :: n, incx, incy
      real(c_double), intent(out) :: dot
    end function

    integer(c_int) function hipblasDgemm(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, &
                                         beta, c, ldc) bind(c, name='hipblasDgemm')
      import
      type(c_ptr), value :: handle, a, b, c
      integer(c_int), value :: op_a, op_b, m, n, k, lda, ldb, ldc
      real(c_double), intent(in) :: alpha, beta
    end function
  end interface

end module
