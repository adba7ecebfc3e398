cmake_minimum_required(VERSION 4.4)
project(cudasift VERSION 0.1.0 LANGUAGES CXX)

# The newest cross compilers are a release behind.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16
   AND NOT (CMAKE_CROSSCOMPILING AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15))
  message(FATAL_ERROR "GCC ${CMAKE_CXX_COMPILER_VERSION} is too old; 16 or newer is needed")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Cuda.cmake)
option(CUDASIFT_BUILD_PROGRAM "Build the cudasift program and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CUDASIFT_BUILD_FILES "Build cudasift::files" OFF)
option(CUDASIFT_BUILD_COLLECTIONS "Build cudasift::collections; needs SQLiteCpp" OFF)
option(CUDASIFT_BUILD_PYTHON "Build the Python module; needs nanobind" OFF)
option(CUDASIFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUDASIFT_INSTALL "Give cmake --install the libraries, headers and program" ${PROJECT_IS_TOP_LEVEL})
option(CUDASIFT_WERROR "Treat compiler warnings as errors" OFF)
if(CUDASIFT_BUILD_PYTHON)
  find_package(SQLiteCpp QUIET)
endif()
if(CUDASIFT_BUILD_PROGRAM OR (CUDASIFT_BUILD_PYTHON AND SQLiteCpp_FOUND))
  set(CUDASIFT_BUILD_COLLECTIONS ON)
endif()
if(CUDASIFT_BUILD_COLLECTIONS OR CUDASIFT_BUILD_PYTHON)
  set(CUDASIFT_BUILD_FILES ON)
endif()
include(cmake/Eigen.cmake)
include(cmake/OpenCV.cmake)
include(cmake/Package.cmake)

# The public headers keep to C++17. nvcc stops at C++20, and so does every header that it reads.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  # Most of a file's time goes into the same templates as its neighbours', so they are compiled as
  # one. A name in an unnamed namespace must therefore be unique in its target.
  option(CMAKE_UNITY_BUILD "Compile a target's files together" ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(CMAKE_UNITY_BUILD)  # GCC takes the files that are compiled together for headers.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
if(CUDASIFT_WERROR)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
endif()

add_subdirectory(src)
if(CUDASIFT_OPENCV)
  add_subdirectory(src/opencv)
endif()
if(CUDASIFT_BUILD_FILES)
  add_subdirectory(src/io)
endif()
if(CUDASIFT_BUILD_COLLECTIONS)
  add_subdirectory(src/collection)
endif()
if(CUDASIFT_BUILD_PYTHON)
  add_subdirectory(src/python)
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
