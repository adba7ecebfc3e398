add_library(cudasift
  runtime/buffer.cpp
  runtime/call.cpp
  runtime/copy_threads.cpp
  runtime/device.cpp
  runtime/memory_limit.cpp
  runtime/pair_call.cpp
  runtime/stream.cpp
  runtime/thread_pool.cpp
  runtime/vectorise.cpp
  runtime/workspace.cpp
  extract/batch.cpp
  extract/bounded_extractor.cpp
  extract/columns.cpp
  extract/cpu/describe.cpp
  extract/cpu/grids.cpp
  extract/cpu/orient.cpp
  extract/cpu/pyramid.cpp
  extract/cpu/stages.cpp
  extract/extractor.cpp
  extract/feature_sets.cpp
  extract/features.cpp
  extract/job.cpp
  extract/options.cpp
  extract/schedule.cpp
  extract/shared_round.cpp
  extract/sift/blurs.cpp
  extract/sift/filters.cpp
  extract/sift/levels.cpp
  extract/sift/plan.cpp
  extract/sift/select.cpp
  extract/sift/tilts.cpp
  extract/stripes.cpp
  extract/view_jobs.cpp
  match/cpu/guided.cpp
  match/cpu/projection.cpp
  match/cpu/repeats.cpp
  match/cpu/screen.cpp
  match/cpu/searcher.cpp
  match/matcher.cpp
  match/presets.cpp
  match/views.cpp
  geometry/cpu/fitter.cpp
  geometry/estimator.cpp
  geometry/views.cpp
  dispatch/dispatcher.cpp
  dispatch/scheduler.cpp
  dispatch/staging.cpp
  dispatch/worker.cpp
)
cudasift_make_public(cudasift cudasift)
# What is inlined decides which products are fused, and every build must give the same bytes.
set_target_properties(cudasift PROPERTIES UNITY_BUILD OFF)

# These let loops with sqrt and branches vectorise. None of them reorders arithmetic.
target_compile_options(cudasift PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno -fno-trapping-math -fopenmp-simd -ffp-contract=fast>)

find_package(Threads REQUIRED)
target_link_libraries(cudasift PRIVATE Threads::Threads)
# In a system header, nvcc would drop a kernel's call of host-only code without a word.
get_target_property(eigen_folder Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(cudasift SYSTEM PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${eigen_folder}>)
target_include_directories(cudasift PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:${eigen_folder}>)

if(CUDASIFT_CUDA)
  target_sources(cudasift PRIVATE
    runtime/cuda/checks.cpp
    runtime/cuda/devices.cpp
    runtime/cuda/memory.cpp
    runtime/cuda/streams.cpp
    extract/cuda/appendix.cpp
    extract/cuda/arrays.cpp
    extract/cuda/columns.cu
    extract/cuda/convert.cu
    extract/cuda/delivery.cpp
    extract/cuda/describe.cu
    extract/cuda/extrema.cu
    extract/cuda/filter_tables.cpp
    extract/cuda/intake.cpp
    extract/cuda/keypoints.cu
    extract/cuda/orient.cu
    extract/cuda/patch_filters.cpp
    extract/cuda/pyramid.cu
    extract/cuda/stages.cpp
    extract/cuda/thinning.cu
    extract/cuda/view_arrays.cpp
    extract/cuda/views.cu
    match/cuda/guided.cu
    match/cuda/pack.cu
    match/cuda/search.cu
    match/cuda/searcher.cpp
    match/cuda/select.cu
    match/cuda/twins.cu
    geometry/cuda/fitter.cu
  )
  string(REPLACE ";" ", " architectures "${CMAKE_CUDA_ARCHITECTURES}")
  set_source_files_properties(runtime/cuda/checks.cpp PROPERTIES
    COMPILE_DEFINITIONS "CUDASIFT_ARCHITECTURES=\"${architectures}\"")
  target_compile_options(cudasift PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  # A fit is compiled four times, and each copy must round alike.
  set_source_files_properties(extract/cuda/extrema.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
  # Eigen marks defaulted constructors as __host__ __device__, and uses pragmas of older nvcc.
  set_source_files_properties(geometry/cuda/fitter.cu PROPERTIES
    COMPILE_OPTIONS "-diag-suppress=20012;-Xcompiler=-Wno-unknown-pragmas")
  target_compile_definitions(cudasift PRIVATE CUDASIFT_CUDA)
  target_link_libraries(cudasift PRIVATE CUDA::cudart_static)
else()
  target_sources(cudasift PRIVATE runtime/no_gpu.cpp)
endif()
