# A user's project. No main_job program calls an omphip function.
cmake_minimum_required(VERSION 3.18...3.31)
project(consumer LANGUAGES ${LANGUAGES})

if(OMPHIP_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(omphip GIT_REPOSITORY "${OMPHIP_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(omphip)
else()
  find_package(omphip ${OMPHIP_WANTED} REQUIRED)
endif()

string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--as-needed")
add_compile_options(-O1 -Wall -Wextra -Werror)

# HIP is listed first on purpose: the target must put omphip ahead of it.
function(add_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE amdhip64 ${ARGN} omphip::omphip)
endfunction()

if(C IN_LIST LANGUAGES)
  add_program(main_job_c main_job.c)
  install(TARGETS main_job_c)
endif()
if(CXX IN_LIST LANGUAGES)
  add_program(main_job_cpp main_job.cpp hipblas)
endif()
if(Fortran IN_LIST LANGUAGES)
  add_program(main_job_fortran main_job.f90)
  add_program(uses_module uses_module.f90)
endif()
