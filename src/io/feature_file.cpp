#include <cudasift/feature_file.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <format>
#include <fstream>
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

constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);

// The fields that follow a keypoint's.
struct Layout {
  bool described;
  Recipe recipe;

  // The header's dictionary, up to the number of rows. The recipe is in NumPy's titles, which are
  // second names of fields. Plain SIFT has none, so that its files stay those of version 1.
  std::string dictionary_start() const {
    const bool is_root = recipe.kind == DescriptorKind::root_sift;
    std::string text =
        "{'descr': [('x', '<f4'), ('y', '<f4'), ('size', '<f4'), ('angle', '<f4'), "
        "('response', '<f4'), ('octave', '<i4')";
    if (described) {
      text += std::format(", ({}, '|u1', (128,))",
                          is_root ? "('root_sift', 'descriptor')" : "'descriptor'");
    }
    if (recipe.has_shapes)
      text +=
          std::format(", ({}, '<f4', (2, 2))", recipe.has_twins ? "('tilts', 'shape')" : "'shape'");
    return text + "], 'fortran_order': False, 'shape': (";
  }

  std::size_t row_bytes() const {
    return sizeof(Keypoint) + (described ? sizeof(Descriptor) : 0) +
           (recipe.has_shapes ? sizeof(Shape) : 0);
  }
};

Layout layout_in(const std::string& dictionary) {
  return {dictionary.contains("'descriptor'"),
          {dictionary.contains("'root_sift'") ? DescriptorKind::root_sift : DescriptorKind::unknown,
           dictionary.contains("(2, 2)"), dictionary.contains("'tilts'")}};
}

// Version 1.0 of numpy.lib.format: a magic string, a length, and a dictionary padded to 64 bytes.
std::string header(std::size_t rows, const Layout& layout) {
  constexpr std::size_t kAlignment = 64;
  std::string dictionary = layout.dictionary_start() + std::to_string(rows) + ",), }";
  std::string start = std::string(kMagic).append(sizeof(std::uint16_t), 0);
  dictionary.append(kAlignment - 1 - (start.size() + dictionary.size()) % kAlignment, ' ') += '\n';
  put(&start[start.size() - sizeof(std::uint16_t)], static_cast<std::uint16_t>(dictionary.size()));
  return start + dictionary;
}

}  // namespace

void write_features(const std::filesystem::path& path, const Features& features, bool described) {
  require(!described || features.descriptors.size() == features.size(), "features has ",
          features.size(), " keypoints and ", features.descriptors.size(), " descriptors");
  Layout layout{described, features.recipe};
  layout.recipe.has_shapes |= !features.shapes.empty();
  require(!layout.recipe.has_shapes || features.shapes.size() == features.size(), "features has ",
          features.size(), " keypoints and ", features.shapes.size(), " shapes");
  // Small enough to stay in the cache between being filled and being written.
  constexpr std::size_t kChunkRows = 2048;
  const std::size_t row_bytes = layout.row_bytes();
  io::WholeFile file(path);
  file.append(header(features.size(), layout));
  std::string chunk(std::min(features.size(), kChunkRows) * row_bytes, 0);
  for (std::size_t row = 0; row < features.size();) {
    char* next = chunk.data();
    for (const std::size_t end = std::min(row + kChunkRows, features.size()); row < end; ++row) {
      next = put(next, features.keypoints[row]);
      if (described) next = put(next, features.descriptors[row]);
      if (layout.recipe.has_shapes) next = put(next, features.shapes[row]);
    }
    file.append({chunk.data(), static_cast<std::size_t>(next - chunk.data())});
  }
  file.commit();
}

Features read_features(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw FileError(path, error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError(path);
  const auto read = [&](auto& value) { file.read(reinterpret_cast<char*>(&value), sizeof value); };
  std::array<char, kMagic.size()> magic{};
  std::uint16_t length = 0;
  read(magic);
  read(length);
  std::string dictionary(length, ' ');
  file.read(dictionary.data(), length);

  const Layout layout = layout_in(dictionary);
  const auto& [described, recipe] = layout;
  const std::string start = layout.dictionary_start();
  if (std::string_view(magic.data(), magic.size()) != kMagic || !dictionary.starts_with(start)) {
    throw FileError(path, "not an array of features as cudasift writes it");
  }
  std::size_t rows = 0;
  std::from_chars(dictionary.data() + start.size(), dictionary.data() + dictionary.size(), rows);
  if (!file || rows > size || size - file.tellg() != rows * layout.row_bytes()) {
    throw FileError(path, "the file is truncated, or not the size that its header gives");
  }
  Features features{std::vector<Keypoint>(rows), std::vector<Descriptor>(described ? rows : 0),
                    std::vector<Shape>(recipe.has_shapes ? rows : 0), recipe};
  for (std::size_t row = 0; row < rows; ++row) {
    read(features.keypoints[row]);
    if (described) read(features.descriptors[row]);
    if (recipe.has_shapes) read(features.shapes[row]);
  }
  if (!file) throw FileError(path);
  return features;
}

}  // namespace cudasift
