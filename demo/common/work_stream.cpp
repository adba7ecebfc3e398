#include "common/work_stream.hpp"

#ifdef CUDASIFT_CUDA

#include <cuda_runtime_api.h>

#include <cudasift/error.hpp>

namespace cudasift::demo {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw CudaError(cudaGetErrorString(error), error);
}

}  // namespace

WorkStream::WorkStream(Device device) {
  if (!device.is_cuda()) return;
  check(cudaSetDevice(device.index()));
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
}

WorkStream::~WorkStream() {
  if (stream_ != nullptr) cudaStreamDestroy(stream_);
}

void WorkStream::wait() const {
  if (stream_ != nullptr) check(cudaStreamSynchronize(stream_));
}

}  // namespace cudasift::demo

#else

namespace cudasift::demo {

WorkStream::WorkStream(Device) {}
WorkStream::~WorkStream() = default;
void WorkStream::wait() const {}

}  // namespace cudasift::demo

#endif
