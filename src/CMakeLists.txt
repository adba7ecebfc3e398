add_library(cudasift
  core/buffer.cpp
  core/device.cpp
  core/engine.cpp
  core/extractor.cpp
  core/features.cpp
  core/job.cpp
  core/memory_limit.cpp
  core/options.cpp
  core/runner.cpp
  core/shared_round.cpp
  core/stripes.cpp
  cpu/backend.cpp
  cpu/describe.cpp
  cpu/orient.cpp
  cpu/pyramid.cpp
  cpu/thread_pool.cpp
  cpu/vectorise.cpp
  geometry/cpu_backend.cpp
  geometry/estimator.cpp
  geometry/views.cpp
  match/cpu_backend.cpp
  match/matcher.cpp
  match/views.cpp
  dispatch/dispatcher.cpp
  dispatch/scheduler.cpp
  dispatch/staging.cpp
  dispatch/worker.cpp
  sift/filters.cpp
  sift/plan.cpp
  sift/select.cpp
)
cudasift_make_public(cudasift cudasift)

# These let loops with sqrt and branches vectorise. None of them reorders arithmetic.
target_compile_options(cudasift PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno -fno-trapping-math -fopenmp-simd -ffp-contract=fast>)

find_package(Threads REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
target_link_libraries(cudasift PRIVATE Threads::Threads)
# In a system header, nvcc would drop a kernel's call of host-only code without a word.
get_target_property(eigen_folder Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(cudasift SYSTEM PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${eigen_folder}>)
target_include_directories(cudasift PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:${eigen_folder}>)

if(CUDASIFT_CUDA)
  target_sources(cudasift PRIVATE
    cuda/backend.cpp
    cuda/convert.cu
    cuda/describe.cu
    cuda/download.cpp
    cuda/extrema.cu
    cuda/filter_tables.cpp
    cuda/handover.cpp
    cuda/keypoints.cu
    cuda/orient.cu
    cuda/platform.cpp
    cuda/pyramid.cu
    cuda/queue.cpp
    cuda/runtime.cpp
    cuda/workspace.cpp
    geometry/cuda_backend.cu
    match/cuda_backend.cpp
    match/search.cu
    match/select.cu
  )
  string(REPLACE ";" ", " architectures "${CMAKE_CUDA_ARCHITECTURES}")
  set_source_files_properties(cuda/runtime.cpp PROPERTIES
    COMPILE_DEFINITIONS "CUDASIFT_ARCHITECTURES=\"${architectures}\"")
  target_compile_options(cudasift PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  # Eigen marks defaulted constructors as __host__ __device__, and uses pragmas of older nvcc.
  set_source_files_properties(geometry/cuda_backend.cu PROPERTIES
    COMPILE_OPTIONS "-diag-suppress=20012;-Xcompiler=-Wno-unknown-pragmas")
  target_link_libraries(cudasift PRIVATE CUDA::cudart_static)
else()
  target_sources(cudasift PRIVATE cuda/absent.cpp)
endif()
