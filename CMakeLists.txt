cmake_minimum_required(VERSION 3.22)
project(cudasift VERSION 0.1.0 LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Cuda.cmake)
option(CUDASIFT_BUILD_PROGRAM "Build the cudasift program and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CUDASIFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUDASIFT_INSTALL "Give cmake --install the libraries, headers and program" ${PROJECT_IS_TOP_LEVEL})
option(CUDASIFT_WERROR "Treat compiler warnings as errors" OFF)
include(cmake/OpenCV.cmake)
include(cmake/Package.cmake)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(CUDASIFT_WERROR)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
endif()

add_subdirectory(src)
if(CUDASIFT_OPENCV)
  add_subdirectory(src/opencv)
endif()
if(CUDASIFT_BUILD_PROGRAM)
  add_subdirectory(demo)
  add_subdirectory(examples)
endif()
if(CUDASIFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CUDASIFT_INSTALL)
  cudasift_install_package()
endif()
