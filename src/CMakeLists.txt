add_library(cudasift
  core/buffer.cpp
  core/device.cpp
  core/extractor.cpp
  core/features.cpp
  core/job.cpp
  core/options.cpp
  cpu/backend.cpp
  cpu/describe.cpp
  cpu/orient.cpp
  cpu/pyramid.cpp
  core/memory_limit.cpp
  cpu/thread_pool.cpp
  cpu/vectorise.cpp
  sift/filters.cpp
  sift/plan.cpp
  sift/select.cpp
)
add_library(cudasift::cudasift ALIAS cudasift)
target_include_directories(cudasift
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(cudasift PUBLIC cxx_std_17)
set_target_properties(cudasift PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

# These let loops with sqrt and branches vectorise. None of them reorders arithmetic.
target_compile_options(cudasift PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno -fno-trapping-math -fopenmp-simd -ffp-contract=fast>)

find_package(Threads REQUIRED)
target_link_libraries(cudasift PRIVATE Threads::Threads)

if(CUDASIFT_CUDA)
  target_sources(cudasift PRIVATE
    cuda/backend.cpp
    cuda/platform.cpp
    cuda/runtime.cpp
  )
  string(REPLACE ";" ", " architectures "${CMAKE_CUDA_ARCHITECTURES}")
  set_source_files_properties(cuda/runtime.cpp PROPERTIES
    COMPILE_DEFINITIONS "CUDASIFT_ARCHITECTURES=\"${architectures}\"")
  target_compile_options(cudasift PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  target_link_libraries(cudasift PRIVATE CUDA::cudart_static)
else()
  target_sources(cudasift PRIVATE cuda/absent.cpp)
endif()
