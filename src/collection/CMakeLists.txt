find_package(SQLiteCpp REQUIRED)

add_library(cudasift_collections STATIC
  extract_files.cpp
  head_start.cpp
  image_run.cpp
  inputs.cpp
  journal.cpp
  masks.cpp
  overlaps.cpp
  pair_lane.cpp
  pair_pool.cpp
  pair_worker.cpp
  pairing.cpp
  pairs.cpp
  resident_images.cpp
  settings.cpp
  similarity.cpp
  tiles.cpp
  ../colmap/camera.cpp
  ../colmap/colmap.cpp
  ../colmap/connection.cpp
  ../colmap/database.cpp
  ../colmap/extraction.cpp
  ../colmap/feature_rows.cpp
  ../colmap/pair_tables.cpp
  ../colmap/schema.cpp
  ../colmap/settings.cpp
  ../colmap/write_behind.cpp
  ../runtime/thread_pool.cpp  # Again, as a shared cudasift hides it.
)
set_source_files_properties(../runtime/thread_pool.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cudasift_make_public(cudasift_collections collections)
target_compile_definitions(cudasift_collections PRIVATE CUDASIFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(cudasift_collections PUBLIC cudasift::files PRIVATE SQLiteCpp)
