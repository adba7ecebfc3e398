find_package(SQLiteCpp REQUIRED)

add_library(cudasift_collections STATIC
  extract_files.cpp
  head_start.cpp
  image_run.cpp
  inputs.cpp
  journal.cpp
  masks.cpp
  matching.cpp
  pairs.cpp
  ../colmap/camera.cpp
  ../colmap/colmap.cpp
  ../colmap/database.cpp
  ../colmap/extraction.cpp
  ../colmap/verification.cpp
  ../runtime/thread_pool.cpp  # Again, as a shared cudasift hides it.
)
cudasift_make_public(cudasift_collections collections)
target_compile_definitions(cudasift_collections PRIVATE CUDASIFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(cudasift_collections PUBLIC cudasift::files
  PRIVATE SQLiteCpp opencv_core opencv_flann)
