cudasift_add_tests(colmap_tests SOURCES
  command_test.cpp
  pairs_command_test.cpp
  pairs_test.cpp
  pool_test.cpp
  project.cpp
  real_colmap_test.cpp
)
find_package(SQLiteCpp REQUIRED)
find_package(TIFF REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Exif REQUIRED IMPORTED_TARGET libexif)
target_link_libraries(colmap_tests PRIVATE SQLiteCpp TIFF::TIFF PkgConfig::Exif)
add_dependencies(colmap_tests cudasift_program)
