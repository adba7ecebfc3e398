if(BUILD_SHARED_LIBS)
  message(FATAL_ERROR "The Python module holds the static library: turn BUILD_SHARED_LIBS off")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The stable ABI applies only where a wheel asks for it.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS
  dispatcher.cpp
  drop_in.cpp
  extractor.cpp
  files.cpp
  fitting.cpp
  matching.cpp
  module.cpp
  ../opencv/conventions.cpp
)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE cudasift::files)
if(CUDASIFT_BUILD_COLLECTIONS)
  target_sources(_core PRIVATE cluster.cpp collections.cpp)
  target_link_libraries(_core PRIVATE cudasift::collections)
  target_compile_definitions(_core PRIVATE CUDASIFT_HAS_COLLECTIONS)
endif()
# PyTorch and CuPy bring a CUDA runtime of their own, which ours must neither replace nor call.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
# A Python process may have loaded an older C++ runtime than this compiler needs.
target_link_options(_core PRIVATE -static-libstdc++)
target_compile_definitions(_core PRIVATE CUDASIFT_VERSION="${PROJECT_VERSION}")
set(package ${PROJECT_BINARY_DIR}/python/cudasift)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS _core)
# nanobind's own sources are not held to this project's warnings.
foreach(runtime nanobind-static nanobind-static-abi3)
  if(TARGET ${runtime})
    target_compile_options(${runtime} PRIVATE -w)
  endif()
endforeach()

if(SKBUILD)
  install(TARGETS _core DESTINATION cudasift)
  install(FILES ${package}/_core.pyi DESTINATION cudasift)
  if(CUDASIFT_WHEEL_EXTRAS)
    install(DIRECTORY ${CUDASIFT_WHEEL_EXTRAS}/ DESTINATION cudasift)
  endif()
endif()
