find_package(TIFF REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Exif REQUIRED IMPORTED_TARGET GLOBAL libexif)

add_library(cudasift_files STATIC
  exif.cpp
  feature_file.cpp
  image_file.cpp
  image_folder.cpp
  output_file.cpp
  truncation.cpp
)
cudasift_make_public(cudasift_files files)
target_link_libraries(cudasift_files PUBLIC cudasift::opencv PRIVATE opencv_imgcodecs PkgConfig::Exif TIFF::TIFF)
