! The Fortran module: each binding, and arrays of several types and ranks.
!@ compilers: gcc flang
!@ source: /c-headers/omphip.f90 /fortran-tests/support/hip_bindings.f90
!@ flags[flang]: -mmlir -allow-assumed-rank
!@ shim: link

!@ case: arrays

!@ case: streams
program module_test
  use, intrinsic :: iso_c_binding
  use hip_bindings, only: hipMemsetAsync
  use omp_lib
  use omphip
  implicit none
  character(16) :: name

  call get_command_argument(1, name)
  call on_the_device()
  select case (name)
  case ("arrays")
    call arrays()
  case ("streams")
    call streams()
  case default
    error stop "no such case"
  end select

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(4a)', "failed: ", what, "; the last message is: ", omphip_last_message()
    error stop 10
  end subroutine

  subroutine on_the_device()
    logical :: on_host
    on_host = .true.
    !$omp target map(tofrom: on_host)
    on_host = omp_is_initial_device()
    !$omp end target
    call check(.not. on_host, "the region ran on the GPU")
  end subroutine

  subroutine arrays()
    type(c_ptr) :: block
    real(c_double), pointer :: cube(:, :, :)
    complex :: on_host(3, 3)
    integer :: scalar, major, minor, patch
    integer(c_int) :: mode
    integer(c_size_t) :: bytes
    type(omphip_pointer_info) :: info

    call check(c_sizeof(info) == 96, "the size of the info")
    call check(omphip_check_active() == OMPHIP_STATUS_SUCCESS, "active")
    call check(omphip_get_version(major, minor, patch) == 0, "version")
    call check(minor == OMPHIP_VERSION_MINOR .and. major == OMPHIP_VERSION_MAJOR, "its numbers")

    block = omp_target_alloc(64000_c_size_t, 0)
    call c_f_pointer(block, cube, [20, 20, 20])
    call check(omphip_query_array(cube(:, :, 3:4), info) == 0, "a contiguous section")
    call check(c_associated(info%base, block) .and. info%size == 64000, "its bounds")
    call check(info%owner == OMPHIP_OWNER_OPENMP .and. info%kind == OMPHIP_KIND_DEVICE, "its owner")
    call check(info%openmp_device == 0 .and. info%hip_device == 0, "its device")
    call check(info%flags == OMPHIP_FLAG_FREEABLE, "its flags")

    call refused(omphip_query_array(cube(1, :, :), info), "omphip_query_array")
    call refused(omphip_adopt_array(cube(:, :, 20:1:-1)), "omphip_adopt_array")
    call refused(omphip_free_array(cube(1:10, :, :)), "omphip_free_array")
    call check(omphip_adopt_array(cube(:, :, 2:1)) == OMPHIP_STATUS_INVALID_ARGUMENT, "empty")

    on_host = 0
    scalar = 0
    bytes = 1
    mode = -1
    call check(omphip_query_array(on_host, info) == 0, "a host array")
    call check(info%owner == OMPHIP_OWNER_NONE, "its owner")
    call check(omphip_adopt_array(scalar) == OMPHIP_STATUS_UNKNOWN_POINTER, "a host scalar")

    call check(omphip_adopt_array(cube) == 0, "adopt")
    call check(omphip_query_pointer(block, info) == 0, "query")
    call check(iand(info%flags, OMPHIP_FLAG_ADOPTED) /= 0, "adopted")
    call check(omphip_free_array(cube(:, :, 2)) == OMPHIP_STATUS_NOT_FREEABLE, "free a part")
    call check(omphip_free_array(cube) == 0, "free")
    call check(omphip_release_parked(bytes) == 0, "release")
    call check(bytes == 0, "nothing is parked by default")
    call check(omphip_release_parked() == 0, "release without a count")

    call check(omphip_set_async_mode(OMPHIP_ASYNC_MODE_ASYNC) == 0, "choose a mode")
    call check(omphip_get_async_mode(mode) == 0, "ask for it")
    call check(mode == OMPHIP_ASYNC_MODE_ASYNC, "the mode")
  end subroutine

  subroutine refused(status, caller)
    integer, intent(in) :: status
    character(*), intent(in) :: caller
    call check(omphip_status_name(status) == "OMPHIP_STATUS_NOT_CONTIGUOUS", caller)
    call check(index(omphip_last_message(), caller//": `array` is not contiguous") == 1, caller)
  end subroutine

  subroutine streams()
    type(c_ptr) :: block, stream
    integer(c_int8_t), target :: copy(100)
    integer :: device, hip_device

    call check(omphip_get_hip_device(0, hip_device) == 0, "to HIP's number")
    call check(omphip_get_openmp_device(hip_device, device) == 0, "and back")
    block = omp_target_alloc(100_c_size_t, device)
    call check(omphip_adopt(block) == 0, "adopt")
    call check(omphip_stream_create(device, stream) == 0, "create")
    call check(hipMemsetAsync(block, 7, 100_c_size_t, stream) == 0, "fill")
    call check(omphip_stream_fulfill_event(stream, 0_omp_event_handle_kind) == &
               OMPHIP_STATUS_INVALID_ARGUMENT, "no event")
    call check(omphip_stream_destroy(stream) == 0, "destroy")
    call check(omp_target_memcpy(c_loc(copy), block, 100_c_size_t, 0_c_size_t, 0_c_size_t, &
                                 omp_get_initial_device(), device) == 0, "copy")
    call check(all(copy == 7), "the bytes")
    call check(omphip_free(block) == 0, "free")
  end subroutine

end program
