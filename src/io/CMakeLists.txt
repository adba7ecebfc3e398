add_library(cudasift_files STATIC
  diagnosis.cpp
  feature_file.cpp
  file_dispatcher.cpp
  image.cpp
  image_folder.cpp
  output_file.cpp
  text_file.cpp
  ../dispatch/scheduler.cpp  # Again, as a shared cudasift hides it.
)
set_source_files_properties(../dispatch/scheduler.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cudasift_make_public(cudasift_files files)
target_link_libraries(cudasift_files PUBLIC cudasift::cudasift)
include(formats.cmake)

# Only its header is needed here: the library is loaded when it is first used.
if(CUDASIFT_CUDA AND cudasift_JPEG_FOUND)
  find_path(CUDASIFT_NVJPEG_HEADERS nvjpeg.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(CUDASIFT_CUDA AND cudasift_JPEG_FOUND AND CUDASIFT_NVJPEG_HEADERS)
  target_sources(cudasift_files PRIVATE
    cuda/batch_decoder.cpp cuda/card_decoder.cpp cuda/check_scans.cu cuda/nvjpeg.cpp cuda/turn.cu)
  target_include_directories(cudasift_files SYSTEM PRIVATE ${CUDASIFT_NVJPEG_HEADERS})
  target_compile_definitions(cudasift_files PRIVATE
    CUDASIFT_HAS_NVJPEG CUDASIFT_NVJPEG_FOLDER="${CUDASIFT_NVJPEG_HEADERS}/../lib")
  target_link_libraries(cudasift_files PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  message(STATUS "cudasift decodes JPEG on the CPU alone, without nvJPEG")
endif()
