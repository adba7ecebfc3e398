# The scheduler is compiled in again, as a shared library would hide it.
add_library(cudasift_scheduler OBJECT ${PROJECT_SOURCE_DIR}/src/dispatch/scheduler.cpp)
target_compile_options(cudasift_scheduler PRIVATE -O2)
target_include_directories(cudasift_scheduler PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cudasift_scheduler PUBLIC cudasift::cudasift)

cudasift_add_tests(dispatcher_tests
  SOURCES dispatcher_test.cpp scheduler_test.cpp shared_budget_test.cpp
  CUDA_SOURCES streams_test.cpp)
target_link_libraries(dispatcher_tests PRIVATE cudasift_scheduler)

add_executable(bench_simulated_devices simulated_devices.cpp)
target_link_libraries(bench_simulated_devices PRIVATE cudasift_scheduler)
