# The tests of a build without the program, which needs no OpenCV: scripts/check-arm runs them.
set(root ${PROJECT_SOURCE_DIR})
add_executable(portable_tests
  core_test.cpp
  ../dispatch/scheduler_test.cpp
  ../dispatch/shared_budget_test.cpp
  ../support/assertions.cpp
  ../support/files.cpp
  ../support/selection.cpp
  ${root}/demo/bench/parity.cpp
  ${root}/src/dispatch/scheduler.cpp
)
target_include_directories(portable_tests PRIVATE .. ${root}/demo ${root}/src)
target_link_libraries(portable_tests PRIVATE cudasift::cudasift GTest::gmock_main)
add_test(NAME portable_tests COMMAND portable_tests --gtest_brief=1)
