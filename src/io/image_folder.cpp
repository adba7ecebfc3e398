#include "io/image_folder.hpp"

#include <algorithm>
#include <set>

#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>

namespace cudasift::io {
namespace {

namespace fs = std::filesystem;

// Some of these cannot be decoded. They are listed so that such a picture is named, not lost.
bool has_image_extension(const fs::path& file) {
  static const std::set<std::string> kExtensions{
      ".arw",  ".avif", ".bmp", ".cr2", ".cr3",  ".dng", ".exr", ".gif", ".hdr",  ".heic",
      ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".nef", ".orf",  ".pbm",
      ".pfm",  ".pgm",  ".png", ".pnm", ".ppm",  ".raf", ".rw2", ".tif", ".tiff", ".webp"};
  return kExtensions.count(cv::toLowerCase(file.extension())) > 0;
}

bool is_image(const fs::directory_entry& entry) {
  std::error_code unknown_type;
  return has_image_extension(entry.path()) ||
         (entry.is_regular_file(unknown_type) && cv::haveImageReader(entry.path()));
}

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
        if (is_image(entry)) listing.images.push_back(below / name);
      } else if (std::none_of(closed.begin(), closed.end(), is_entry)) {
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
  std::sort(listing.images.begin(), listing.images.end());
  return listing;
}

}  // namespace cudasift::io
