find_package(OpenCV REQUIRED COMPONENTS core features2d imgcodecs imgproc)
find_package(PkgConfig REQUIRED)
pkg_check_modules(writers REQUIRED IMPORTED_TARGET
  libheif libjpeg libpng libtiff-4 libwebp libwebpmux zlib)

add_executable(io_tests
  damage_test.cpp
  formats_test.cpp
  holes_test.cpp
  jpeg_test.cpp
  metadata_test.cpp
  reading.cpp
  tiff_test.cpp
  writers.cpp
)
target_include_directories(io_tests PRIVATE ${CMAKE_CURRENT_LIST_DIR}/../../src)
target_link_libraries(io_tests PRIVATE
  cudasift_files GTest::gmock_main PkgConfig::writers
  opencv_core opencv_features2d opencv_imgcodecs opencv_imgproc)
add_test(NAME io_tests COMMAND io_tests --gtest_brief=1)
