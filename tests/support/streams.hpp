#pragma once

// The caller's side of the stream contract. Only for CUDA_SOURCES.

#include <functional>
#include <memory>

#include <cuda_runtime_api.h>

#include <cudasift/buffer.hpp>

namespace cudasift::test {

/// Throws unless a CUDA call succeeded.
void check(cudaError_t error);

/// Owns a stream, and waits for it at the end.
class OwnedStream {
 public:
  explicit OwnedStream(unsigned flags = cudaStreamNonBlocking, int priority = 0);
  OwnedStream(const OwnedStream&) = delete;
  OwnedStream& operator=(const OwnedStream&) = delete;
  ~OwnedStream();

  operator Stream() const { return stream_; }

 private:
  Stream stream_ = nullptr;
};

/// Keeps a stream busy until released. It gives up after some seconds, so that a call that wrongly
/// waits for it fails the test instead of hanging. Create buffers before it: allocations and frees
/// may wait for the whole device.
class StreamHold {
 public:
  explicit StreamHold(Stream stream);
  StreamHold(const StreamHold&) = delete;
  StreamHold& operator=(const StreamHold&) = delete;
  ~StreamHold();

  /// Lets the stream go on. False if the hold had already given up.
  bool release();

 private:
  Stream stream_;
  Buffer flags_;
};

/// What `enqueue` puts on a stream, captured in the strictest mode.
class CapturedGraph {
 public:
  CapturedGraph(Stream stream, const std::function<void()>& enqueue);
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph();

  void launch(Stream stream) const;

 private:
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace cudasift::test
