# Sets CUDASIFT_CUDA, and enables the CUDA language where it is on.

if(NOT DEFINED CUDASIFT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(nvcc_found ON)
else()
  set(nvcc_found OFF)
endif()
option(CUDASIFT_CUDA "Build the CUDA back end" ${nvcc_found})

if(NOT CUDASIFT_CUDA)
  message(STATUS "cudasift: building the CPU back end alone")
  return()
endif()

# Code for 8.0 runs on every 8.x card, Jetson's 8.7 included. Newer cards compile the PTX of 9.0.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
