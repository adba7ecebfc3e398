add_library(cudasift_opencv results.cpp sift.cpp views.cpp)
cudasift_make_public(cudasift_opencv opencv)

# OpenCV 5 renamed this module.
if(OpenCV_VERSION_MAJOR LESS 5)
  set(features opencv_features2d)
else()
  set(features opencv_features)
endif()
target_link_libraries(cudasift_opencv PUBLIC cudasift::cudasift opencv_core ${features})
