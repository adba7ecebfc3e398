add_library(cudasift_opencv conventions.cpp results.cpp sift.cpp views.cpp)
cudasift_make_public(cudasift_opencv opencv)
target_link_libraries(cudasift_opencv PUBLIC cudasift::cudasift opencv_core ${CUDASIFT_OPENCV_FEATURES})
