#include "io/image_folder.hpp"

#include <algorithm>

#include "io/formats.hpp"

namespace cudasift::io {
namespace {

namespace fs = std::filesystem;

// `closed` holds the folders above this one too, as a link to one of them would never end.
void walk(const fs::path& folder, const fs::path& below, std::vector<fs::path> closed,
          ImageListing& listing) {
  closed.push_back(folder);
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path name = entry.path().filename();
      if (name.native().front() == '.') continue;
      std::error_code absent;
      const auto is_entry = [&](const fs::path& path) {
        return fs::equivalent(path, entry.path(), absent);
      };
      if (!entry.is_directory(absent)) {
        const FileKind kind = classify_file(entry.path());
        if (kind == FileKind::image) listing.images.push_back(below / name);
        if (kind == FileKind::raw) ++listing.raw_files;
      } else if (is_thumbnail_folder(name)) {
        ++listing.thumbnail_folders;
      } else if (std::ranges::none_of(closed, is_entry)) {
        walk(entry.path(), below / name, closed, listing);
      }
    }
  } catch (const fs::filesystem_error& error) {
    listing.errors.emplace_back(folder, error.code().message());
  }
}

}  // namespace

ImageListing list_images(const fs::path& folder, const fs::path& excluded) {
  ImageListing listing;
  walk(folder, {}, {excluded}, listing);
  std::ranges::sort(listing.images);
  return listing;
}

std::vector<fs::path> mask_names(const fs::path& image) {
  return {image.native() + ".png", fs::path(image).replace_extension(".png"), image};
}

}  // namespace cudasift::io
