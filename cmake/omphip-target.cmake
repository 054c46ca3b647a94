# Defines omphip::omphip, for an installation and for a build from source alike.
function(omphip_add_target library include_directory)
  add_library(omphip::library SHARED IMPORTED GLOBAL)
  set_target_properties(omphip::library PROPERTIES
    IMPORTED_LOCATION "${library}"
    IMPORTED_SONAME libomphip.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${include_directory}"
    # Link options come before all libraries, so omphip precedes HIP and the OpenMP runtime in
    # whatever order the project lists them. It stays linked when nothing in it is called.
    INTERFACE_LINK_OPTIONS "SHELL:-Wl,--push-state,--no-as-needed \"${library}\" -Wl,--pop-state")

  add_library(omphip::omphip INTERFACE IMPORTED GLOBAL)
  target_link_libraries(omphip::omphip INTERFACE omphip::library)

  # A Fortran module file suits only the compiler that made it, so the project compiles its own.
  if(CMAKE_Fortran_COMPILER_LOADED)
    set(modules "${CMAKE_CURRENT_BINARY_DIR}/omphip-modules")
    file(MAKE_DIRECTORY "${modules}")
    add_library(omphip_fortran STATIC EXCLUDE_FROM_ALL "${include_directory}/omphip.f90")
    set_target_properties(omphip_fortran PROPERTIES
      Fortran_MODULE_DIRECTORY "${modules}"
      POSITION_INDEPENDENT_CODE ON)
    target_include_directories(omphip_fortran INTERFACE "${modules}")
    target_link_libraries(omphip_fortran PUBLIC omphip::library)
    target_link_libraries(omphip::omphip INTERFACE omphip_fortran)
  endif()
endfunction()
