cudasift_add_tests(colmap_tests SOURCES
  command_test.cpp
  pairs_test.cpp
  project.cpp
  real_colmap_test.cpp
)
target_link_libraries(colmap_tests PRIVATE cudasift_colmap)
add_dependencies(colmap_tests cudasift_program)
