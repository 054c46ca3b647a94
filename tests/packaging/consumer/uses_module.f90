! Linking omphip::omphip is all that `use omphip` needs.
program uses_module
  use, intrinsic :: iso_c_binding, only: c_int
  use omphip
  implicit none
  integer(c_int) :: major = -1, minor = -1, patch = -1

  if (omphip_get_version(major, minor, patch) /= OMPHIP_STATUS_SUCCESS) error stop "no version"
  print '(i0, ".", i0, ".", i0)', major, minor, patch
end program
