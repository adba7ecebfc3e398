find_package(OpenCV 4.5 REQUIRED COMPONENTS calib3d core features2d flann imgcodecs imgproc)
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TIFF REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Exif REQUIRED IMPORTED_TARGET GLOBAL libexif)

# What the program shares with the tests and the examples.
add_library(cudasift_common STATIC
  common/drawing.cpp
  common/epipolar.cpp
  common/image_file.cpp
  common/image_folder.cpp
  common/npy_file.cpp
  common/opencv_sift.cpp
  common/outline.cpp
  common/output_file.cpp
  common/pair_drawing.cpp
  common/parallel.cpp
  common/parity.cpp
  common/progress_bar.cpp
  common/truncation.cpp
  common/views.cpp
  common/work_stream.cpp
)
target_include_directories(cudasift_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cudasift_common PUBLIC cudasift::opencv ${OpenCV_LIBS})
if(CUDASIFT_CUDA)
  target_compile_definitions(cudasift_common PRIVATE CUDASIFT_CUDA)
  target_link_libraries(cudasift_common PUBLIC CUDA::cudart_static)
endif()

add_library(cudasift_colmap STATIC
  colmap/camera.cpp
  colmap/database.cpp
  colmap/exif.cpp
  colmap/handover.cpp
  colmap/matching.cpp
  colmap/pairs.cpp
  colmap/sqlite.cpp
)
target_link_libraries(cudasift_colmap PUBLIC cudasift_common SQLite::SQLite3 PkgConfig::Exif TIFF::TIFF)

add_executable(cudasift_program
  arguments.cpp
  bench.cpp
  bench/extraction.cpp
  bench/matching.cpp
  bench/table.cpp
  bench/throughput.cpp
  bench/timing.cpp
  colmap.cpp
  colmap/extraction.cpp
  devices.cpp
  extract.cpp
  extract/inputs.cpp
  extract/journal.cpp
  extract/masks.cpp
  extract/stop_signal.cpp
  extract/tally.cpp
  main.cpp
  match.cpp
  report.cpp
)
set_target_properties(cudasift_program PROPERTIES OUTPUT_NAME cudasift)
target_compile_definitions(cudasift_program PRIVATE CUDASIFT_VERSION="${PROJECT_VERSION}")
# These files only parse and print. Optimising CLI11 in each would only slow the build.
target_compile_options(cudasift_program PRIVATE -O0)
target_link_libraries(cudasift_program PRIVATE
  cudasift_colmap CLI11::CLI11 nlohmann_json::nlohmann_json)
if(CUDASIFT_INSTALL)
  set_target_properties(cudasift_program PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
  install(TARGETS cudasift_program)
endif()
