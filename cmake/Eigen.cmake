# Finds Eigen 3.4 or newer. Asking find_package for 3.4 would rule out Eigen 5.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Eigen ${Eigen3_VERSION} is too old; 3.4 or newer is needed")
endif()
