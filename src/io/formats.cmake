# Adds the image reader to cudasift_files, with each format whose library is found.
# -DCUDASIFT_WITH_<NAME>=OFF leaves a library out.

target_sources(cudasift_files PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/exif.cpp
  ${CMAKE_CURRENT_LIST_DIR}/formats.cpp
  ${CMAKE_CURRENT_LIST_DIR}/holes.cpp
  ${CMAKE_CURRENT_LIST_DIR}/image_file.cpp
  ${CMAKE_CURRENT_LIST_DIR}/metadata.cpp
  ${CMAKE_CURRENT_LIST_DIR}/plane.cpp
  ${CMAKE_CURRENT_LIST_DIR}/xmp.cpp
)

find_package(PkgConfig QUIET)

# Defines CUDASIFT_HAS_<name> and adds the sources that follow, if pkg-config has the `modules`.
function(cudasift_reader_library name modules)
  option(CUDASIFT_WITH_${name} "Read image files with ${modules}, where installed" ON)
  if(CUDASIFT_WITH_${name} AND PKG_CONFIG_FOUND)
    pkg_check_modules(cudasift_${name} QUIET ${modules})
  endif()
  if(NOT CUDASIFT_WITH_${name} OR NOT cudasift_${name}_FOUND)
    message(STATUS "cudasift reads image files without ${modules}")
    return()
  endif()
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  target_sources(cudasift_files PRIVATE ${ARGN})
  target_compile_definitions(cudasift_files PRIVATE CUDASIFT_HAS_${name})
  # Paths and not an imported target, so that the installed package needs no pkg-config.
  target_include_directories(cudasift_files SYSTEM PRIVATE ${cudasift_${name}_INCLUDE_DIRS})
  target_link_libraries(cudasift_files PRIVATE ${cudasift_${name}_LINK_LIBRARIES})
endfunction()

cudasift_reader_library(JPEG libjpeg jpeg.cpp jpeg_scan.cpp)
cudasift_reader_library(PNG libpng>=1.6.32 png.cpp)
cudasift_reader_library(TIFF libtiff-4>=4.2 tiff.cpp tiff_bands.cpp tiff_file.cpp tiff_pixels.cpp)
cudasift_reader_library(WEBP "libwebpdemux;libwebp" webp.cpp)
cudasift_reader_library(HEIF libheif>=1.12 heif.cpp)
cudasift_reader_library(EXIF libexif>=0.6.22)
cudasift_reader_library(XMP pugixml)

if(CUDASIFT_OPENCV)
  target_sources(cudasift_files PRIVATE ${CMAKE_CURRENT_LIST_DIR}/rare_formats.cpp)
  target_compile_definitions(cudasift_files PRIVATE CUDASIFT_HAS_OPENCV)
  target_link_libraries(cudasift_files PRIVATE opencv_core opencv_imgcodecs)
endif()
