#include "common/output_file.hpp"

#include <unistd.h>

#include <fstream>

#include "common/file_error.hpp"

namespace cudasift::demo {

namespace fs = std::filesystem;

void write_whole_file(const fs::path& path, std::string_view bytes) {
  const fs::path folder = fs::absolute(path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw FileError(path, error.message());

  // Only a rename within one file system is atomic. No two live threads share an id.
  const fs::path partial = folder / (".cudasift-" + std::to_string(gettid()) + ".partial");
  std::ofstream file(partial, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  if (file) {
    fs::rename(partial, path, error);
  } else {
    error.assign(errno, std::generic_category());
  }
  if (error) {
    unlink(partial.c_str());
    throw FileError(path, error.message());
  }
}

}  // namespace cudasift::demo
