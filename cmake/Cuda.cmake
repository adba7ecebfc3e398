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
file(GLOB driver_files /proc/driver/nvidia/version /etc/nv_tegra_release
  ${CMAKE_SYSROOT}/usr/lib/wsl/lib/libcuda.so.1)
if(driver_files AND NOT nvcc_found AND NOT DEFINED CUDASIFT_CUDA)
  message(FATAL_ERROR
    "nvcc was not found, so the GPU cannot be used. Install the CUDA Toolkit, 12 or newer. To build "
    "for the CPU alone, give cmake -DCUDASIFT_CUDA=OFF, or pip -Ccmake.define.CUDASIFT_CUDA=OFF.")
endif()
option(CUDASIFT_CUDA "Build the CUDA back end" ${nvcc_found})

if(NOT CUDASIFT_CUDA)
  message(STATUS "cudasift: building the CPU back end alone")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(wants_default_cards ON)
  set(CMAKE_CUDA_ARCHITECTURES 75)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
# nvcc needs an older GCC as its host compiler, whose C++ runtime must not be the one that is linked.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")

# Real code for every card that nvcc knows, as a driver refuses PTX from a newer nvcc. Code for 8.6
# also runs on 8.7 and 8.9. The PTX of the last serves cards yet to come.
if(wants_default_cards)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known_cards)
  set(CMAKE_CUDA_ARCHITECTURES "")
  foreach(card 75 80 86 90 100 110 120)
    if(known_cards MATCHES "sm_${card}\n")
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${card}-real)
    endif()
  endforeach()
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE -real "" AT -1)
endif()
