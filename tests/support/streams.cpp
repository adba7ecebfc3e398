#include "support/streams.hpp"

#include <stdexcept>

#include "support/kernels.hpp"

namespace cudasift::test {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

OwnedStream::OwnedStream(unsigned flags, int priority) {
  check(cudaStreamCreateWithPriority(&stream_, flags, priority));
}

OwnedStream::~OwnedStream() {
  cudaStreamSynchronize(stream_);
  cudaStreamDestroy(stream_);
}

StreamHold::StreamHold(Stream stream)
    : stream_(stream), flags_(sizeof(HoldFlags), Device::cuda(), Memory::pinned) {
  *flags_.as<HoldFlags>() = {};
  launch_hold(flags_.as<HoldFlags>(), stream);
}

StreamHold::~StreamHold() {
  release();
  cudaStreamSynchronize(stream_);
}

bool StreamHold::release() {
  volatile HoldFlags& flags = *flags_.as<HoldFlags>();
  flags.released = true;
  return !flags.gave_up;
}

CapturedGraph::CapturedGraph(Stream stream, const std::function<void()>& enqueue) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  try {
    enqueue();
  } catch (...) {
    // A capture left open would fail every later test.
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&graph_, graph));
  check(cudaGraphDestroy(graph));
}

CapturedGraph::~CapturedGraph() { cudaGraphExecDestroy(graph_); }

void CapturedGraph::launch(Stream stream) const { check(cudaGraphLaunch(graph_, stream)); }

}  // namespace cudasift::test
