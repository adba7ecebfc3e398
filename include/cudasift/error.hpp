#pragma once

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>

#include <cudasift/export.hpp>

namespace cudasift {

/// The base of everything that the library throws.
class CUDASIFT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument is malformed or past a limit. Nothing was enqueued.
class CUDASIFT_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The GPU is absent, its driver is too old, or this build has no code for it.
class CUDASIFT_API DeviceUnavailable : public Error {
 public:
  using Error::Error;
};

/// An allocation failed. The message gives the bytes needed.
class CUDASIFT_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A Dispatcher dropped the image before it began.
class CUDASIFT_API Cancelled : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written. The message reads "<path>: <cause>".
class CUDASIFT_API FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : Error(path.string() + ": " + cause) {}

  /// Takes the cause from errno.
  explicit FileError(const std::filesystem::path& path)
      : FileError(path, std::generic_category().message(errno)) {}
};

/// A CUDA call failed. The message names the call and the error.
class CUDASIFT_API CudaError : public Error {
 public:
  CudaError(const std::string& message, int code) : Error(message), code_(code) {}

  /// The `cudaError_t`.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

}  // namespace cudasift
