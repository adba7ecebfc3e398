#include "collection/masks.hpp"

#include <utility>

#include "io/image_folder.hpp"

namespace cudasift::collection {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<const Mask> load(const fs::path& path) {
  if (path.empty()) return std::make_shared<Mask>();
  const ImageFile file(path);
  return std::make_shared<Mask>(Mask{file, file.decode_mask()});
}

}  // namespace

Masks::Masks(fs::path path)
    : path_(std::move(path)),
      is_folder_(fs::is_directory(path_)),
      common_(is_folder_ ? nullptr : load(path_)) {}

fs::path Masks::file_of(const Input& input) const {
  if (!is_folder_) return path_;
  const std::vector<fs::path> names = io::mask_names(path_ / input.name);
  for (const fs::path& mask : names) {
    if (fs::exists(mask) && !fs::equivalent(mask, input.image)) return mask;
  }
  throw FileError(input.image, "it has no mask, such as " + names.front().native());
}

std::shared_ptr<const Mask> Masks::read(const fs::path& file) const {
  return is_folder_ ? load(file) : common_;
}

}  // namespace cudasift::collection
