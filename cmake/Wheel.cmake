# pip hides the build's messages, so a machine with a GPU must not quietly get the CPU back end.

if(DEFINED CUDASIFT_CUDA)
  return()
endif()
if(DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER $ENV{CUDACXX} CACHE FILEPATH "")
endif()
find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin)
if(NOT CMAKE_CUDA_COMPILER AND (EXISTS /proc/driver/nvidia/version OR EXISTS /etc/nv_tegra_release))
  message(FATAL_ERROR
    "nvcc was not found, so the GPU cannot be used. Install the CUDA Toolkit, 12 or newer, or give "
    "pip -Ccmake.define.CUDASIFT_CUDA=OFF to build for the CPU alone.")
endif()
