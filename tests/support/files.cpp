#include "support/files.hpp"

#include <fstream>
#include <sstream>

#include "io/file_error.hpp"

namespace cudasift::test {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError(path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

Features read_npy(const fs::path& path) {
  std::istringstream file(read_file(path));
  const auto read = [&](auto& value) { file.read(reinterpret_cast<char*>(&value), sizeof value); };
  std::uint16_t header_bytes = 0;
  file.ignore(8);
  read(header_bytes);
  std::string header(header_bytes, ' ');
  file.read(header.data(), header_bytes);

  const std::string shape = "'shape': (";
  const std::size_t rows = std::stoul(header.substr(header.find(shape) + shape.size()));
  const bool described = header.find("'descriptor'") != std::string::npos;
  Features features;
  for (std::size_t row = 0; row < rows; ++row) {
    read(features.keypoints.emplace_back());
    if (described) read(features.descriptors.emplace_back());
  }
  if (!file || file.peek() != EOF) throw FileError(path, "not the size its header gives");
  return features;
}

}  // namespace cudasift::test
