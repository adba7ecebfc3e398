cudasift_add_tests(runtime_tests
  SOURCES
    memory_limit_test.cpp
    pressure_test.cpp
    ../matching/scenes.cpp
  CUDA_SOURCES
    capture_test.cpp
    contexts_test.cpp
    full_card_test.cpp
)
add_dependencies(runtime_tests cudasift_program)
add_test(NAME build_scripts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-scripts)
