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

# The linker can wrap only the calls of a static library. The wrappers need newer runtime calls.
if(CUDASIFT_CUDA AND NOT BUILD_SHARED_LIBS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  cudasift_add_tests(two_cards_tests SOURCES two_cards.cpp two_cards_test.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS two_cards.cpp)
  file(READ two_cards.cpp wrappers)
  string(REGEX MATCHALL "\nWRAP\\([A-Za-z0-9_]+" wrapped "${wrappers}")
  list(TRANSFORM wrapped REPLACE "\nWRAP\\(" "LINKER:--wrap=")
  target_link_options(two_cards_tests PRIVATE ${wrapped})
  add_test(NAME two_cards_coverage
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unwrapped-calls $<TARGET_FILE:cudasift>)
endif()
