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

# The program needs OpenCV, also in a folder that was configured before OpenCV was installed.
if(CUDASIFT_BUILD_PROGRAM)
  set(CUDASIFT_OPENCV ON)
endif()
if(CUDASIFT_OPENCV)
  find_package(OpenCV REQUIRED)
  # Asking find_package for 4.5 would rule out OpenCV 5, which also renamed two modules.
  if(OpenCV_VERSION VERSION_LESS 4.5)
    message(FATAL_ERROR "OpenCV ${OpenCV_VERSION} is too old; 4.5 or newer is needed")
  elseif(OpenCV_VERSION_MAJOR LESS 5)
    set(CUDASIFT_OPENCV_FEATURES opencv_features2d)
    set(CUDASIFT_OPENCV_GEOMETRY opencv_calib3d)
  else()
    set(CUDASIFT_OPENCV_FEATURES opencv_features)
    set(CUDASIFT_OPENCV_GEOMETRY opencv_geometry)
  endif()
endif()
