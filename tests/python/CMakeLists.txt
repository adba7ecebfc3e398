find_package(Python REQUIRED COMPONENTS Interpreter)
add_test(NAME python_tests COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_property(TEST python_tests PROPERTY ENVIRONMENT
  PYTHONPATH=${PROJECT_SOURCE_DIR}:${PROJECT_BINARY_DIR}/python
  CUDASIFT_PROGRAM=$<TARGET_FILE:cudasift_program>)
