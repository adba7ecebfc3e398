#pragma once

#include <new>
#include <system_error>

#include <cudasift/error.hpp>

namespace cudasift::io {

/// Returns `work()`. Whatever it throws comes out as a FileError, about `path` unless it is one.
template <class Work>
auto naming_file(const std::filesystem::path& path, Work work) {
  try {
    return work();
  } catch (const FileError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw FileError(path, "there is not enough memory to read it");
  } catch (const std::system_error& error) {
    throw FileError(path, error.code().message());
  } catch (const std::exception& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace cudasift::io
