#pragma once

#include <filesystem>
#include <vector>

#include "io/file_error.hpp"

namespace cudasift::io {

struct ImageListing {
  std::vector<std::filesystem::path> images;  ///< Paths below the folder, sorted.
  std::vector<FileError> errors;              ///< One for each folder that cannot be read.
  std::size_t raw_files = 0;                  ///< These and the next were passed over.
  std::size_t thumbnail_folders = 0;
};

/// The files in `folder` and its subfolders, linked ones too, that are images by their extension or
/// by their first bytes. Hidden files and folders are passed over, and so is the folder `excluded`.
ImageListing list_images(const std::filesystem::path& folder,
                         const std::filesystem::path& excluded = {});

/// The names that the mask of "day1/a.jpg" may have in a folder of masks, in order:
/// "day1/a.jpg.png", "day1/a.png" and "day1/a.jpg".
std::vector<std::filesystem::path> mask_names(const std::filesystem::path& image);

}  // namespace cudasift::io
