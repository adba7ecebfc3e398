# The scheduler is compiled in again, as a shared library would hide it.
add_library(cudasift_scheduler OBJECT ${PROJECT_SOURCE_DIR}/src/dispatch/scheduler.cpp)
target_include_directories(cudasift_scheduler PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cudasift_scheduler PUBLIC cudasift::cudasift)

cudasift_add_tests(dispatcher_tests
  SOURCES dispatcher_test.cpp scheduler_test.cpp shared_budget_test.cpp
  CUDA_SOURCES streams_test.cpp)
target_link_libraries(dispatcher_tests PRIVATE cudasift_scheduler)
