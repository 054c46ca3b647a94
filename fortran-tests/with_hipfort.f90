! HIP and hipBLAS through hipfort, whose generic interfaces take Fortran arrays and sections.
!@ needs: hipfort
!@ source: support/checks.f90
!@ flags: ${HIPFORT_FLAGS}
!@ link: ${HIPFORT_LIBS} -lhipblas
module hipfort_cases
  use, intrinsic :: iso_c_binding
  use hipfort
  use hipfort_hipblas
  use omp_lib
  use checks
  implicit none

  integer, parameter :: rows = 20, columns = 12, n = rows*columns

contains

  ! `a` is in device memory, and `twin` is a host array that ends up with the same content.
  subroutine exercise(a, twin)
    real(c_double), intent(inout), target :: a(rows, columns)
    real(c_double), intent(out), target :: twin(rows, columns)
    real(c_double), target :: back(rows, columns), dot
    type(c_ptr) :: stream, handle

    twin = reshape(ramp(n), shape(twin))
    call check_status(hipMemcpy(a, twin, hipMemcpyHostToDevice), 'the copy in')

    call check_status(hipStreamCreate(stream), 'hipStreamCreate')
    call check_status(hipMemsetAsync(c_loc(a(1, 3)), 0, 8_c_size_t*rows, stream), 'the fill')
    twin(:, 3) = 0
    call check_status(hipMemcpyAsync(a(:, 4), a(:, 1), hipMemcpyDeviceToDevice, stream), &
                      'the copy within')
    twin(:, 4) = twin(:, 1)

    call check_status(hipblasCreate(handle), 'hipblasCreate')
    call check_status(hipblasSetStream(handle, stream), 'hipblasSetStream')
    call check_status(hipblasDaxpy(handle, rows, 3.0_c_double, a(:, 1), 1, a(:, 2), 1), 'daxpy')
    twin(:, 2) = twin(:, 2) + 3*twin(:, 1)
    call check_status(hipblasDgemm(handle, HIPBLAS_OP_T, HIPBLAS_OP_N, 4, 3, rows, 2.0_c_double, &
                                   a(:, 1:4), rows, a(:, 5:7), rows, -1.0_c_double, &
                                   a(:, 10:12), rows), 'dgemm')
    twin(1:4, 10:12) = 2*matmul(transpose(twin(:, 1:4)), twin(:, 5:7)) - twin(1:4, 10:12)
    call check_status(hipblasDdot(handle, rows, a(:, 2), 1, a(:, 11), 1, c_loc(dot)), 'ddot')
    call check_status(hipStreamSynchronize(stream), 'hipStreamSynchronize')
    call check_same([dot], [dot_product(twin(:, 2), twin(:, 11))], 'ddot')
    call check_status(hipblasDestroy(handle), 'hipblasDestroy')
    call check_status(hipStreamDestroy(stream), 'hipStreamDestroy')

    call check_status(hipMemcpy(back, a, hipMemcpyDeviceToHost), 'the copy out')
    call check_same(reshape(back, [n]), reshape(twin, [n]), 'the copy out')
    call check_in_region(a, twin)
  end subroutine

  subroutine check_in_region(a, expected)
    real(c_double), intent(in) :: a(n), expected(n)
    real(c_double) :: seen(n)
    logical :: on_host
    !$omp target has_device_addr(a) map(from: seen, on_host)
    on_host = omp_is_initial_device()
    seen = a
    !$omp end target
    call check(.not. on_host, 'the region ran on the host')
    call check_same(seen, expected, 'what the kernel read')
  end subroutine

!@ case: hip_malloc
!@ without-shim: passes
  subroutine hip_malloc()
    real(c_double), pointer, contiguous :: a(:, :)
    real(c_double), pointer :: allocation(:, :)
    real(c_double) :: twin(rows, columns)
    call check_status(hipMalloc(allocation, rows, columns), 'hipMalloc')
    call c_f_pointer(c_loc(allocation), a, [rows, columns])
    call exercise(a, twin)
    call check_status(hipFree(allocation), 'hipFree')
  end subroutine

!@ case: target_alloc
!@ without-shim[small]: fails
  subroutine target_alloc()
    real(c_double), pointer, contiguous :: a(:, :)
    real(c_double) :: twin(rows, columns)
    call c_f_pointer(omp_target_alloc(8_c_size_t*n, omp_get_default_device()), a, [rows, columns])
    call exercise(a, twin)
    call omp_target_free(c_loc(a), omp_get_default_device())
  end subroutine

!@ case: allocatable
!@ without-shim[small]: fails
!@ bars: small large
  subroutine allocatable_array()
    real(c_double), allocatable, target :: a(:, :)
    real(c_double) :: twin(rows, columns)
    allocate (a(rows, columns))
    !$omp target data map(from: a)
    !$omp target data use_device_addr(a)
    call exercise(a, twin)
    !$omp end target data
    !$omp end target data
    call check_same(reshape(a, [n]), reshape(twin, [n]), 'what came back')
  end subroutine

end module

program with_hipfort
  use hipfort_cases
  implicit none
  select case (case_name())
  case ('hip_malloc')
    call hip_malloc()
  case ('target_alloc')
    call target_alloc()
  case ('allocatable')
    call allocatable_array()
  case default
    call check(.false., 'the name of the case')
  end select
end program
