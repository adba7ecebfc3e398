#include "common/npy_file.hpp"

#include <string>

#include "common/output_file.hpp"

namespace cudasift::demo {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(Keypoint) == 24,
              "rows are written as they lie in memory");

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Version 1.0 of numpy.lib.format: a magic string, a length, and a dictionary padded to 64 bytes.
std::string header(std::size_t rows, bool described) {
  constexpr std::size_t kAlignment = 64;
  std::string dictionary =
      "{'descr': [('x', '<f4'), ('y', '<f4'), ('size', '<f4'), ('angle', '<f4'), "
      "('response', '<f4'), ('octave', '<i4')";
  if (described) dictionary += ", ('descriptor', '|u1', (128,))";
  dictionary += "], 'fortran_order': False, 'shape': (" + std::to_string(rows) + ",), }";

  std::string bytes("\x93NUMPY\x01\x00", 8);
  const std::size_t used = bytes.size() + sizeof(std::uint16_t) + dictionary.size();
  dictionary.append(kAlignment - 1 - used % kAlignment, ' ').push_back('\n');
  append(bytes, static_cast<std::uint16_t>(dictionary.size()));
  return bytes + dictionary;
}

}  // namespace

void write_npy(const std::filesystem::path& path, const Features& features, bool described) {
  // Small enough to stay in the cache between being filled and being written.
  constexpr std::size_t kChunkBytes = 256 << 10;
  WholeFile file(path);
  std::string bytes = header(features.size(), described);
  for (std::size_t row = 0; row < features.size(); ++row) {
    append(bytes, features.keypoints[row]);
    if (described) append(bytes, features.descriptors[row]);
    if (bytes.size() < kChunkBytes) continue;
    file.append(bytes);
    bytes.clear();
  }
  file.append(bytes);
  file.commit();
}

}  // namespace cudasift::demo
