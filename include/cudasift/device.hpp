#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <cudasift/export.hpp>

struct CUstream_st;

namespace cudasift {

/// The same type as `cudaStream_t`. Null is the legacy default stream. The CPU ignores it.
using Stream = CUstream_st*;

/// Where work runs: the CPU, or one GPU. Naming a device neither checks nor starts it.
class CUDASIFT_API Device {
 public:
  /// The CPU with this many threads; 0 takes every core that the process may use.
  static Device cpu(int threads = 0);
  /// The GPU with this CUDA ordinal.
  static Device cuda(int index = 0);
  /// The first GPU, or the CPU where there is no GPU or no driver.
  static Device automatic();
  /// Reads "auto", "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view text);

  bool is_cuda() const noexcept { return index_ >= 0; }
  /// The CUDA ordinal; -1 for the CPU.
  int index() const noexcept { return index_; }
  /// The CPU's thread count; 0 for a GPU.
  int threads() const noexcept { return threads_; }
  /// "cpu" or "cuda:N".
  std::string to_string() const;

  /// Equal devices share their memory; the thread count plays no part.
  friend bool operator==(Device a, Device b) noexcept { return a.index_ == b.index_; }
  friend bool operator!=(Device a, Device b) noexcept { return !(a == b); }

 private:
  Device(int index, int threads) : index_(index), threads_(threads) {}

  int index_;
  int threads_;
};

struct DeviceInfo {
  std::string name;              ///< The card's name, or the CPU's instruction set.
  std::size_t memory_bytes = 0;  ///< All of its memory, used or not.
  int compute_capability = 0;    ///< 90 for 9.0; 0 for the CPU.
};

/// Every GPU, but for cards below compute capability 7.5 beside a newer one. Empty with no GPU, no
/// driver, or a build without CUDA; a driver that is too old throws DeviceUnavailable. Creates no
/// context.
CUDASIFT_API std::vector<Device> cuda_devices();

/// Creates no context.
CUDASIFT_API DeviceInfo device_info(Device device);

/// Whether this build has the CUDA back end.
CUDASIFT_API bool built_with_cuda() noexcept;

}  // namespace cudasift
