# Sets CUDASIFT_OPENCV, and finds OpenCV where it is on.

if(NOT DEFINED CUDASIFT_OPENCV)
  find_package(OpenCV QUIET)
endif()
if(OpenCV_VERSION VERSION_GREATER_EQUAL 4.5)
  set(opencv_found ON)
else()
  set(opencv_found OFF)
endif()
option(CUDASIFT_OPENCV "Build cudasift::opencv" ${opencv_found})

# The program needs the adapter, also in a folder that was configured before OpenCV was installed.
if(CUDASIFT_BUILD_PROGRAM)
  set(CUDASIFT_OPENCV ON)
endif()
if(CUDASIFT_OPENCV)
  find_package(OpenCV REQUIRED)
endif()
