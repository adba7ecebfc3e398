#include <cudasift/feature_file.hpp>

#include <algorithm>
#include <cstring>
#include <string>

#include "base/require.hpp"
#include "io/output_file.hpp"

namespace cudasift {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(Keypoint) == 24,
              "rows are written as they lie in memory");

template <class T>
char* put(char* target, const T& value) {
  std::memcpy(target, &value, sizeof value);
  return target + sizeof value;
}

// Version 1.0 of numpy.lib.format: a magic string, a length, and a dictionary padded to 64 bytes.
std::string header(std::size_t rows, bool described) {
  constexpr std::size_t kAlignment = 64;
  std::string dictionary =
      "{'descr': [('x', '<f4'), ('y', '<f4'), ('size', '<f4'), ('angle', '<f4'), "
      "('response', '<f4'), ('octave', '<i4')";
  if (described) dictionary += ", ('descriptor', '|u1', (128,))";
  dictionary += "], 'fortran_order': False, 'shape': (" + std::to_string(rows) + ",), }";

  std::string start("\x93NUMPY\x01\x00\x00\x00", 10);
  dictionary.append(kAlignment - 1 - (start.size() + dictionary.size()) % kAlignment, ' ') += '\n';
  put(&start[start.size() - sizeof(std::uint16_t)], static_cast<std::uint16_t>(dictionary.size()));
  return start + dictionary;
}

}  // namespace

void write_features(const std::filesystem::path& path, const Features& features, bool described) {
  require(!described || features.descriptors.size() == features.size(), "features has ",
          features.size(), " keypoints and ", features.descriptors.size(), " descriptors");
  // Small enough to stay in the cache between being filled and being written.
  constexpr std::size_t kChunkRows = 2048;
  const std::size_t row_bytes = sizeof(Keypoint) + (described ? sizeof(Descriptor) : 0);
  io::WholeFile file(path);
  file.append(header(features.size(), described));
  std::string chunk(std::min(features.size(), kChunkRows) * row_bytes, 0);
  for (std::size_t row = 0; row < features.size();) {
    char* next = chunk.data();
    for (const std::size_t end = std::min(row + kChunkRows, features.size()); row < end; ++row) {
      next = put(next, features.keypoints[row]);
      if (described) next = put(next, features.descriptors[row]);
    }
    file.append({chunk.data(), static_cast<std::size_t>(next - chunk.data())});
  }
  file.commit();
}

}  // namespace cudasift
