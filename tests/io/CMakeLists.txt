find_package(PkgConfig REQUIRED)
pkg_check_modules(writers REQUIRED IMPORTED_TARGET
  libheif libjpeg libpng libtiff-4 libwebp libwebpmux zlib)

add_executable(io_tests
  card_decoding_test.cpp
  damage_test.cpp
  file_dispatcher_test.cpp
  formats_test.cpp
  holes_test.cpp
  jpeg_test.cpp
  metadata_test.cpp
  reading.cpp
  tiff_test.cpp
  writers.cpp
)
target_link_libraries(io_tests PRIVATE
  cudasift_test_support GTest::gmock_main PkgConfig::writers
  opencv_core ${CUDASIFT_OPENCV_FEATURES} opencv_imgcodecs opencv_imgproc)
if(CUDASIFT_CUDA AND CUDASIFT_NVJPEG_HEADERS)
  target_compile_definitions(io_tests PRIVATE CUDASIFT_HAS_NVJPEG)
  target_include_directories(io_tests SYSTEM PRIVATE ${CUDASIFT_NVJPEG_HEADERS})
endif()
add_test(NAME io_tests COMMAND io_tests --gtest_brief=1)
