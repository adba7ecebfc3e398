# What makes a library fit for other projects: its name, its symbols and its installation.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CUDASIFT_PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/cudasift)

# Offers `target` as cudasift::<name>.
function(cudasift_make_public target name)
  add_library(cudasift::${name} ALIAS ${target})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(${target} PUBLIC cxx_std_17)
  # A parent project with no build type would get an unoptimised CPU back end.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3>)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(BUILD_SHARED_LIBS)
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  endif()

  if(CUDASIFT_INSTALL)
    install(TARGETS ${target} EXPORT ${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${name} NAMESPACE cudasift:: FILE ${name}-targets.cmake
      DESTINATION ${CUDASIFT_PACKAGE_DIR})
  endif()
endfunction()

# A static build has no shared library beside it, so what it needs is not left to --static.
function(cudasift_install_pkg_config)
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH PREFIX_FROM_PKGCONFIG ${folder} ${CMAKE_INSTALL_PREFIX})
  if(NOT BUILD_SHARED_LIBS)
    set(STATIC_DEPENDENCIES -pthread)
    if(CUDASIFT_CUDA)
      string(APPEND STATIC_DEPENDENCIES " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt")
    endif()
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/cudasift.pc.in cudasift.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/cudasift.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The headers, and the files that find_package and pkg-config read.
function(cudasift_install_package)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
  cudasift_install_pkg_config()
  configure_package_config_file(${PROJECT_SOURCE_DIR}/cmake/cudasift-config.cmake.in
    cudasift-config.cmake INSTALL_DESTINATION ${CUDASIFT_PACKAGE_DIR})
  write_basic_package_version_file(cudasift-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES
    ${PROJECT_BINARY_DIR}/cudasift-config.cmake
    ${PROJECT_BINARY_DIR}/cudasift-config-version.cmake
    DESTINATION ${CUDASIFT_PACKAGE_DIR})
endfunction()
