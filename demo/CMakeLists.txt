find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

# The yardsticks of the benchmark, which the tests use too.
add_library(cudasift_yardsticks STATIC
  bench/opencv_sift.cpp
  bench/parity.cpp
  bench/views.cpp
  drawing/outline.cpp
  drawing/picture.cpp
)
target_include_directories(cudasift_yardsticks PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cudasift_yardsticks PUBLIC
  cudasift::collections cudasift::opencv ${CUDASIFT_OPENCV_GEOMETRY} opencv_imgcodecs opencv_imgproc)

add_library(cudasift_commands OBJECT
  arguments.cpp
  bench.cpp
  colmap.cpp
  devices.cpp
  extract.cpp
  main.cpp
  match.cpp
  pairs.cpp
  scene_arguments.cpp
)
# These are mostly CLI11's templates, which take minutes to optimise fully.
target_compile_options(cudasift_commands PRIVATE -Og)
target_compile_definitions(cudasift_commands PUBLIC CUDASIFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(cudasift_commands PUBLIC
  cudasift_yardsticks CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(cudasift_program
  bench/batches.cpp
  bench/collection.cpp
  bench/extraction.cpp
  bench/matching.cpp
  bench/quality.cpp
  bench/table.cpp
  bench/throughput.cpp
  bench/timing.cpp
  drawing/overlaps.cpp
  drawing/pair.cpp
  match_file.cpp
  terminal/printer.cpp
  terminal/report.cpp
)
set_target_properties(cudasift_program PROPERTIES OUTPUT_NAME cudasift)
target_link_libraries(cudasift_program PRIVATE cudasift_commands)
if(CUDASIFT_INSTALL)
  set_target_properties(cudasift_program PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
  install(TARGETS cudasift_program)
endif()
