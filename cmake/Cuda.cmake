# Sets CUDASIFT_CUDA, and enables the CUDA language where it is on.

# The Toolkit's installer leaves nvcc off the PATH.
if(NOT DEFINED ENV{CUDACXX} AND NOT DEFINED CMAKE_CUDA_COMPILER)
  find_program(CUDASIFT_NVCC nvcc PATHS /usr/local/cuda/bin)
  if(CUDASIFT_NVCC)
    set(CMAKE_CUDA_COMPILER ${CUDASIFT_NVCC} CACHE FILEPATH "The CUDA compiler")
  endif()
endif()
if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
  set(nvcc_found ON)
else()
  set(nvcc_found OFF)
endif()

# pip and parent projects bury a message, so a machine with a GPU must ask for the CPU back end.
if(NOT nvcc_found AND NOT DEFINED CUDASIFT_CUDA
   AND (EXISTS /proc/driver/nvidia/version OR EXISTS /etc/nv_tegra_release))
  message(FATAL_ERROR
    "nvcc was not found, so the GPU cannot be used. Install the CUDA Toolkit, 12 or newer. To build "
    "for the CPU alone, give cmake -DCUDASIFT_CUDA=OFF, or pip -Ccmake.define.CUDASIFT_CUDA=OFF.")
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
