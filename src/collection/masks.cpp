#include "collection/masks.hpp"

#include <utility>

#include "io/image_file.hpp"

namespace cudasift::collection {

namespace fs = std::filesystem;

Masks::Masks(fs::path path)
    : path_(std::move(path)),
      is_folder_(fs::is_directory(path_)),
      common_(is_folder_ ? cv::Mat() : io::read_mask(path_)) {}

fs::path Masks::file_of(const Input& input) const {
  if (!is_folder_) return path_;
  const fs::path same = path_ / input.name;
  const fs::path usual = same.native() + ".png";
  for (const fs::path& mask : {usual, fs::path(same).replace_extension(".png"), same}) {
    if (fs::exists(mask) && !fs::equivalent(mask, input.image)) return mask;
  }
  throw FileError(input.image, "it has no mask, such as " + usual.native());
}

cv::Mat Masks::pixels_in(const fs::path& file) const {
  return is_folder_ ? io::read_mask(file) : common_;
}

}  // namespace cudasift::collection
