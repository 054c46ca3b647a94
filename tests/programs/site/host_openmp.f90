! A Fortran program with OpenMP on the host alone, which starts a shell and ends with a status.
!@ openmp: host
!@ hip: none
program host_openmp
  use, intrinsic :: iso_c_binding
  use omp_lib
  implicit none
  type(c_ptr) :: memory
  integer(c_int), pointer :: numbers(:)
  integer :: i, status

  memory = omp_target_alloc(400_c_size_t, omp_get_initial_device())
  call c_f_pointer(memory, numbers, [100])
  !$omp parallel do num_threads(2)
  do i = 1, 100
    numbers(i) = i - 1
  end do
  status = 0
  call execute_command_line('exit 5', exitstat=status)
  print '(a, i0, a, i0)', 'sum ', sum(numbers), ', shell ', status
  call omp_target_free(memory, omp_get_initial_device())
  stop 3
end program
