find_package(GTest REQUIRED CONFIG)

# The time goes into the library and OpenCV; optimising the tests would only slow their build.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

if(NOT CUDASIFT_BUILD_PROGRAM)
  add_subdirectory(portable)
  return()
endif()

find_package(nlohmann_json 3 REQUIRED)
add_library(cudasift_test_support STATIC
  support/assertions.cpp
  support/devices.cpp
  support/extraction.cpp
  support/files.cpp
  support/photographs.cpp
  support/program.cpp
  support/selection.cpp
)
target_include_directories(cudasift_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cudasift_test_support PUBLIC
  cudasift_yardsticks GTest::gmock nlohmann_json::nlohmann_json)
if(CUDASIFT_CUDA)
  target_sources(cudasift_test_support PRIVATE support/kernels.cu support/streams.cpp)
  target_compile_definitions(cudasift_test_support PUBLIC CUDASIFT_CUDA)
  target_link_libraries(cudasift_test_support PUBLIC CUDA::cudart_static)
endif()

# Builds bin/<name> from SOURCES, and from CUDA_SOURCES where the build has CUDA.
function(cudasift_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA_SOURCES")
  add_executable(${name} ${arg_SOURCES})
  if(CUDASIFT_CUDA)
    target_sources(${name} PRIVATE ${arg_CUDA_SOURCES})
  endif()
  target_link_libraries(${name} PRIVATE cudasift_test_support GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

cudasift_add_tests(extractor_tests
  SOURCES
    extractor/batch_test.cpp
    extractor/counts_test.cpp
    extractor/describe_test.cpp
    extractor/errors_test.cpp
    extractor/floats_test.cpp
    extractor/images_test.cpp
    extractor/levels_test.cpp
    extractor/memory_test.cpp
    extractor/options_test.cpp
    extractor/parity_test.cpp
    extractor/plain_sift.cpp
    extractor/property_test.cpp
    extractor/quality_test.cpp
    extractor/repeatability_test.cpp
    extractor/tile_schedule_test.cpp
    ${PROJECT_SOURCE_DIR}/src/extract/sift/plan.cpp  # Again, as a shared library would hide it.
  CUDA_SOURCES
    extractor/streams_test.cpp
)

cudasift_add_tests(opencv_tests SOURCES opencv/conversions_test.cpp opencv/drop_in_test.cpp)
target_link_libraries(opencv_tests PRIVATE opencv_stitching)

cudasift_add_tests(program_tests SOURCES
  program/bench_test.cpp
  program/devices_test.cpp
  program/extract_test.cpp
  program/files_test.cpp
  program/match_test.cpp
  program/folders_test.cpp
  program/saved_files_test.cpp
  program/refusal_test.cpp
)
find_package(ZLIB REQUIRED)
target_link_libraries(program_tests PRIVATE ZLIB::ZLIB)
add_dependencies(program_tests cudasift_program example_align_stack example_every_gpu)
if(CUDASIFT_CUDA)
  add_dependencies(program_tests example_graph_replay example_stream_pipeline)
endif()

cudasift_add_tests(matching_tests
  SOURCES
    matching/estimator_test.cpp
    matching/homography_test.cpp
    matching/matcher_test.cpp
    matching/pairs_test.cpp
    matching/photographs_test.cpp
    matching/scenes.cpp
    matching/solvers_test.cpp
    matching/twins_test.cpp
  CUDA_SOURCES
    matching/streams_test.cpp
)
target_link_libraries(matching_tests PRIVATE Eigen3::Eigen)
if(NOT BUILD_SHARED_LIBS)  # These call what a shared library hides.
  add_subdirectory(runtime)
endif()
add_subdirectory(dispatch)
add_subdirectory(io)
add_subdirectory(colmap)
if(CUDASIFT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
