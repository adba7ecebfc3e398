#pragma once

#include <filesystem>

#include <cudasift/image_file.hpp>

#include "collection/inputs.hpp"

namespace cudasift::collection {

struct Mask {
  std::optional<ImageFile> file;  ///< Empty for no mask.
  Image pixels;
};

/// What FileExtraction::masks names: nothing, one file for all images, or a folder with a file for
/// each.
class Masks {
 public:
  explicit Masks(std::filesystem::path path);

  /// Throws FileError if a folder has none for this image.
  std::filesystem::path file_of(const Input& input) const;
  /// `file` is what `file_of` gave.
  std::shared_ptr<const Mask> read(const std::filesystem::path& file) const;

 private:
  std::filesystem::path path_;
  bool is_folder_;
  std::shared_ptr<const Mask> common_;
};

}  // namespace cudasift::collection
