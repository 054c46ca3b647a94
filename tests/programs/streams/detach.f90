! A HIP stream fulfils the event of a Fortran task.
!@ source: /c-headers/omphip.f90 /fortran-tests/support/hip_bindings.f90 ../hazards/hold.c
!@ flags: -D_GNU_SOURCE
!@ shim: link
!@ needs: simulator

!@ case: a_stream_fulfils_an_event
!@ variant: ordered
!@ variant: unordered UNORDERED=1
!@ status[unordered]: 10
!@ misuse[unordered]
program detach
  use, intrinsic :: iso_c_binding
  use hip_bindings, only: hipMemsetAsync
  use omp_lib
  use omphip
  implicit none

  interface
    subroutine hold_stream(stream) bind(c)
      import :: c_ptr
      type(c_ptr), value :: stream
    end subroutine
    subroutine release_when_waited_for() bind(c)
    end subroutine
    subroutine end_hold() bind(c)
    end subroutine
  end interface

  integer(c_size_t), parameter :: bytes = 100, start = 0
  integer(c_int8_t), target :: seen(bytes)
  integer(omp_event_handle_kind) :: event
  type(c_ptr) :: block, stream
  integer :: host, length
  logical :: ordered

  call get_environment_variable("UNORDERED", length=length)
  ordered = length == 0
  seen = 1
  !$omp target map(tofrom: seen)
  seen(1) = 1
  !$omp end target
  host = omp_get_initial_device()
  block = omp_target_alloc(bytes, 0)
  if (omp_target_memcpy(block, c_loc(seen), bytes, start, start, 0, host) /= 0) error stop 1
  if (omphip_stream_create(0, stream) /= 0) error stop 2
  call hold_stream(stream)

  !$omp parallel num_threads(1)
  !$omp task detach(event) depend(out: seen)
  if (hipMemsetAsync(block, 7, bytes, stream) /= 0) error stop 3
  if (ordered) then
    if (omphip_stream_fulfill_event(stream, event) /= 0) error stop 4
    call release_when_waited_for()
  else
    call omp_fulfill_event(event)
  end if
  !$omp end task
  !$omp task depend(in: seen)
  if (omp_target_memcpy(c_loc(seen), block, bytes, start, start, host, 0) /= 0) error stop 5
  !$omp end task
  !$omp taskwait
  !$omp end parallel

  call end_hold()
  call omp_target_free(block, 0)
  if (any(seen /= 7)) stop 10
end program
