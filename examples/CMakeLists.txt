# Builds bin/example_<name> from <name>.cpp.
function(cudasift_add_example name)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE cudasift::cudasift opencv_core opencv_imgcodecs ${ARGN})
endfunction()

cudasift_add_example(align_stack opencv_imgproc)
cudasift_add_example(every_gpu)
cudasift_add_example(opencv_drop_in cudasift::opencv)
if(CUDASIFT_CUDA)
  cudasift_add_example(graph_replay CUDA::cudart_static)
  cudasift_add_example(stream_pipeline CUDA::cudart_static)
endif()
