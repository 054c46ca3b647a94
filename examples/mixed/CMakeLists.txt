cmake_minimum_required(VERSION 3.21)
project(mixed C HIP)

# The kernels are a library of their own, so that neither half gets the other's flags.
add_library(kernels SHARED scale.hip)

add_executable(mixed main.c)
set(offload -fopenmp --offload-arch=${CMAKE_HIP_ARCHITECTURES})
target_compile_options(mixed PRIVATE ${offload})
target_link_options(mixed PRIVATE ${offload})
target_link_libraries(mixed PRIVATE kernels)
