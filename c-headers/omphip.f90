! omphip for Fortran 2018. Compile this file with your program, and link with -lomphip.
! SPDX-License-Identifier: MIT OR Apache-2.0
!
! The functions are those of omphip.h, which describes them, and each returns a status. A pointer
! or a stream is a type(c_ptr), as in hipfort. The *_array functions take an array of any type and
! rank in place of its address.
module omphip
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_int, c_int32_t, c_intptr_t, &
                                         c_loc, c_null_char, c_null_ptr, c_ptr, c_size_t
  implicit none
  private

  public :: omphip_get_version, omphip_check_active, omphip_status_name, omphip_last_message
  public :: omphip_query_pointer, omphip_free, omphip_adopt, omphip_release_parked
  public :: omphip_query_array, omphip_free_array, omphip_adopt_array
  public :: omphip_set_async_mode, omphip_get_async_mode
  public :: omphip_get_hip_device, omphip_get_openmp_device
  public :: omphip_stream_create, omphip_stream_destroy, omphip_stream_fulfill_event

  integer(c_int), parameter, public :: OMPHIP_VERSION_MAJOR = 0
  integer(c_int), parameter, public :: OMPHIP_VERSION_MINOR = 2
  integer(c_int), parameter, public :: OMPHIP_VERSION_PATCH = 0

  integer(c_int), parameter, public :: OMPHIP_STATUS_SUCCESS = 0
  integer(c_int), parameter, public :: OMPHIP_STATUS_INVALID_ARGUMENT = 1
  integer(c_int), parameter, public :: OMPHIP_STATUS_DISABLED = 2
  integer(c_int), parameter, public :: OMPHIP_STATUS_NO_RUNTIME = 3
  integer(c_int), parameter, public :: OMPHIP_STATUS_INACTIVE = 4
  integer(c_int), parameter, public :: OMPHIP_STATUS_UNKNOWN_POINTER = 5
  integer(c_int), parameter, public :: OMPHIP_STATUS_NOT_FREEABLE = 6
  integer(c_int), parameter, public :: OMPHIP_STATUS_NO_DEVICE = 7
  integer(c_int), parameter, public :: OMPHIP_STATUS_HIP_ERROR = 8
  integer(c_int), parameter, public :: OMPHIP_STATUS_NOT_CONTIGUOUS = 9
  integer(c_int), parameter, public :: OMPHIP_STATUS_INTERNAL_ERROR = 10

  integer(c_int), parameter, public :: OMPHIP_OWNER_NONE = 0
  integer(c_int), parameter, public :: OMPHIP_OWNER_HIP = 1
  integer(c_int), parameter, public :: OMPHIP_OWNER_OPENMP = 2

  integer(c_int), parameter, public :: OMPHIP_KIND_UNREGISTERED = 0
  integer(c_int), parameter, public :: OMPHIP_KIND_DEVICE = 1
  integer(c_int), parameter, public :: OMPHIP_KIND_PINNED = 2
  integer(c_int), parameter, public :: OMPHIP_KIND_MANAGED = 3

  integer(c_int), parameter, public :: OMPHIP_ASYNC_MODE_SAFE = 0
  integer(c_int), parameter, public :: OMPHIP_ASYNC_MODE_ASYNC = 1
  integer(c_int), parameter, public :: OMPHIP_ASYNC_MODE_BLOCK = 2
  integer(c_int), parameter, public :: OMPHIP_ASYNC_MODE_ORDERED = 3
  integer(c_int), parameter, public :: OMPHIP_ASYNC_MODE_NATIVE = 4

  integer(c_int), parameter, public :: OMPHIP_NO_DEVICE = -1

  integer(c_int), parameter, public :: OMPHIP_FLAG_ADOPTED = 1
  integer(c_int), parameter, public :: OMPHIP_FLAG_FREEABLE = 2

  type, bind(c), public :: omphip_pointer_info
    type(c_ptr) :: base
    integer(c_size_t) :: size
    integer(c_int32_t) :: owner
    integer(c_int32_t) :: kind
    integer(c_int) :: openmp_device
    integer(c_int) :: hip_device
    integer(c_int32_t) :: flags
    integer(c_int32_t) :: reserved(15)
  end type

  ! Results are intent(inout) because a call that fails leaves them as they were.
  interface
    integer(c_int) function omphip_get_version(major, minor, patch) bind(c)
      import :: c_int
      integer(c_int), intent(inout) :: major, minor, patch
    end function

    integer(c_int) function omphip_check_active() bind(c)
      import :: c_int
    end function

    integer(c_int) function omphip_query_pointer(pointer, info) bind(c)
      import :: c_int, c_ptr, omphip_pointer_info
      type(c_ptr), value :: pointer
      type(omphip_pointer_info), intent(inout) :: info
    end function

    integer(c_int) function omphip_free(pointer) bind(c)
      import :: c_int, c_ptr
      type(c_ptr), value :: pointer
    end function

    integer(c_int) function omphip_adopt(pointer) bind(c)
      import :: c_int, c_ptr
      type(c_ptr), value :: pointer
    end function

    integer(c_int) function omphip_release_parked(bytes) bind(c)
      import :: c_int, c_size_t
      integer(c_size_t), intent(inout), optional :: bytes
    end function

    integer(c_int) function omphip_set_async_mode(mode) bind(c)
      import :: c_int
      integer(c_int), value :: mode
    end function

    integer(c_int) function omphip_get_async_mode(mode) bind(c)
      import :: c_int
      integer(c_int), intent(inout) :: mode
    end function

    integer(c_int) function omphip_get_hip_device(openmp_device, hip_device) bind(c)
      import :: c_int
      integer(c_int), value :: openmp_device
      integer(c_int), intent(inout) :: hip_device
    end function

    integer(c_int) function omphip_get_openmp_device(hip_device, openmp_device) bind(c)
      import :: c_int
      integer(c_int), value :: hip_device
      integer(c_int), intent(inout) :: openmp_device
    end function

    integer(c_int) function omphip_stream_create(openmp_device, stream) bind(c)
      import :: c_int, c_ptr
      integer(c_int), value :: openmp_device
      type(c_ptr), intent(inout) :: stream
    end function

    integer(c_int) function omphip_stream_destroy(stream) bind(c)
      import :: c_int, c_ptr
      type(c_ptr), value :: stream
    end function

    ! c_intptr_t is omp_event_handle_kind.
    integer(c_int) function omphip_stream_fulfill_event(stream, event) bind(c)
      import :: c_int, c_intptr_t, c_ptr
      type(c_ptr), value :: stream
      integer(c_intptr_t), value :: event
    end function

    type(c_ptr) function c_status_name(status) bind(c, name="omphip_status_name")
      import :: c_int, c_ptr
      integer(c_int), value :: status
    end function

    type(c_ptr) function c_last_message() bind(c, name="omphip_last_message")
      import :: c_ptr
    end function

    integer(c_int) function omphip_set_last_message(message) bind(c)
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: message(*)
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import :: c_ptr, c_size_t
      type(c_ptr), value :: text
    end function
  end interface

contains

  function omphip_status_name(status) result(name)
    integer(c_int), intent(in) :: status
    character(:), allocatable :: name
    call copy_text(c_status_name(status), name)
  end function

  function omphip_last_message() result(message)
    character(:), allocatable :: message
    call copy_text(c_last_message(), message)
  end function

  integer(c_int) function omphip_query_array(array, info) result(status)
    type(*), dimension(..), intent(in), target :: array
    type(omphip_pointer_info), intent(inout) :: info
    type(c_ptr) :: address
    status = locate("omphip_query_array", array, address)
    if (status == OMPHIP_STATUS_SUCCESS) status = omphip_query_pointer(address, info)
  end function

  integer(c_int) function omphip_adopt_array(array) result(status)
    type(*), dimension(..), intent(in), target :: array
    type(c_ptr) :: address
    status = locate("omphip_adopt_array", array, address)
    if (status == OMPHIP_STATUS_SUCCESS) status = omphip_adopt(address)
  end function

  ! For a pointer array that c_f_pointer laid over an allocation. Nullify it afterwards.
  integer(c_int) function omphip_free_array(array) result(status)
    type(*), dimension(..), intent(in), target :: array
    type(c_ptr) :: address
    status = locate("omphip_free_array", array, address)
    if (status == OMPHIP_STATUS_SUCCESS) status = omphip_free(address)
  end function

  ! The arrays are not declared contiguous: the compiler would then copy a strided section on the
  ! host, which cannot read device memory, and pass the copy's address.
  integer(c_int) function locate(caller, array, address) result(status)
    character(*), intent(in) :: caller
    type(*), dimension(..), intent(in), target :: array
    type(c_ptr), intent(out) :: address
    address = c_null_ptr
    if (size(array, kind=c_size_t) == 0) then
      status = refuse(OMPHIP_STATUS_INVALID_ARGUMENT, caller//": `array` has no elements")
    else if (.not. is_contiguous(array)) then
      status = refuse(OMPHIP_STATUS_NOT_CONTIGUOUS, caller//": `array` is not contiguous; "// &
                      "pass the whole array, or a section without gaps")
    else
      address = c_loc(array)
      status = OMPHIP_STATUS_SUCCESS
    end if
  end function

  integer(c_int) function refuse(reason, message) result(status)
    integer(c_int), intent(in) :: reason
    character(*), intent(in) :: message
    status = omphip_set_last_message(message//c_null_char)
    if (status == OMPHIP_STATUS_SUCCESS) status = reason
  end function

  subroutine copy_text(from, text)
    type(c_ptr), intent(in) :: from
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: characters(:)
    integer :: i
    call c_f_pointer(from, characters, [c_strlen(from)])
    allocate (character(size(characters)) :: text)
    do i = 1, size(characters)
      text(i:i) = characters(i)
    end do
  end subroutine

end module
