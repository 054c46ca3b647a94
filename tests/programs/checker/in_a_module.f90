! A leak from a module procedure, called through an external one: each has a mangled name.

!@ flags: -g -O0
!@ hip: none

module grids
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    type(c_ptr) function omp_target_alloc(bytes, device) bind(c)
      import
      integer(c_size_t), value :: bytes
      integer(c_int), value :: device
    end function
  end interface
contains
  subroutine make_grid()
    if (.not. c_associated(omp_target_alloc(1000_c_size_t, 0))) error stop
  end subroutine
end module

subroutine set_up()
  use grids
  call make_grid()
end subroutine

program solver
  implicit none
  external :: set_up
  integer :: one
  one = 0
  !$omp target map(tofrom: one)
  one = one + 1
  !$omp end target
  if (one == 1) call set_up()
end program
