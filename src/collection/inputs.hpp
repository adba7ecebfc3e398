#pragma once

// From the caller's files and folders to the images to do.

#include <filesystem>
#include <string>
#include <vector>

#include <cudasift/collection.hpp>

#include "io/file_error.hpp"

namespace cudasift::collection {

inline constexpr const char* kResultSuffix = ".npy";
inline constexpr const char* kPictureSuffix = ".keypoints.png";

struct Input {
  std::filesystem::path image;
  std::filesystem::path name;    ///< Its file name, or its path below the folder given.
  std::filesystem::path result;  ///< Below the output folder, short of the suffix.
};

struct Inputs {
  std::vector<Input> images;
  std::vector<FileError> errors;  ///< Paths that cannot be read, and folders with no image.
  std::size_t raw_files = 0;
  std::size_t thumbnail_folders = 0;
};

/// Each image once, with a result of its own. What lies in the folder `masks` is no input.
Inputs find_inputs(const std::vector<std::filesystem::path>& paths,
                   const std::filesystem::path& masks, Progress& progress);

}  // namespace cudasift::collection
