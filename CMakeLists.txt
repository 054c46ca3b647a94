# For FetchContent and add_subdirectory: builds the library with cargo and gives omphip::omphip.
# To install omphip by itself, use `make install`.
cmake_minimum_required(VERSION 3.18...3.31)
project(omphip LANGUAGES NONE)

find_program(OMPHIP_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT OMPHIP_CARGO)
  message(FATAL_ERROR "Building omphip from source needs Rust's cargo, which is not on PATH. "
    "Install Rust, or unpack omphip's tarball and use find_package(omphip).")
endif()
set(OMPHIP_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds omphip")

set(library "${PROJECT_BINARY_DIR}/lib/libomphip.so.0")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# Cargo knows what is out of date, so it always runs; an unchanged library causes no relinking.
add_custom_target(omphip_cargo_build ALL
  COMMAND "${OMPHIP_CARGO}" build --release --locked --package omphip --target-dir "${OMPHIP_CARGO_TARGET_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${OMPHIP_CARGO_TARGET_DIR}/release/libomphip.so" "${library}"
  BYPRODUCTS "${library}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)

include(cmake/omphip-target.cmake)
omphip_add_target("${library}" "${PROJECT_SOURCE_DIR}/c-headers")
add_dependencies(omphip::library omphip_cargo_build)

# The project's installed programs need the library beside them.
include(GNUInstallDirs OPTIONAL)
install(PROGRAMS "${library}" TYPE LIB)
