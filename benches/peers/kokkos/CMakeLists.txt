cmake_minimum_required(VERSION 3.16)
project(kokkos_sweep CXX)

set(KOKKOS_SOURCE "" CACHE PATH "The source tree of Kokkos")
set(PROCESSOR native CACHE STRING "The value of -march, for a binary that will run elsewhere")
if(NOT KOKKOS_SOURCE)
  message(FATAL_ERROR "Pass -DKOKKOS_SOURCE=<the source tree of Kokkos>, or run compare.py")
endif()

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
# Kokkos 3.4 counts on other headers to include <cstdint>, which newer ones do not.
add_compile_options(-O3 -march=${PROCESSOR} "SHELL:-include cstdint")

set(Kokkos_ENABLE_OPENMP ON CACHE BOOL "")
set(Kokkos_ENABLE_AGGRESSIVE_VECTORIZATION ON CACHE BOOL "")
add_subdirectory(${KOKKOS_SOURCE} kokkos EXCLUDE_FROM_ALL)

add_executable(kokkos_sweep sweep.cpp)
target_link_libraries(kokkos_sweep Kokkos::kokkoscore)
