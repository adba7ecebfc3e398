#include "collection/inputs.hpp"

#include <map>
#include <set>

#include "io/image_folder.hpp"

namespace cudasift::collection {
namespace {

namespace fs = std::filesystem;

fs::path full_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

// What --draw wrote, where the output folder lies within the input.
bool is_drawing(const fs::path& file) {
  const fs::path image = file.parent_path() / file.stem().stem();
  std::error_code absent;
  return file.native() == image.native() + kPictureSuffix &&
         fs::exists(image.native() + kResultSuffix, absent);
}

void add_folder(const fs::path& folder, const fs::path& masks, Inputs& inputs) {
  const io::ImageListing listing = io::list_images(folder, masks);
  for (const fs::path& name : listing.images) {
    if (!is_drawing(folder / name)) inputs.images.push_back({folder / name, name, name});
  }
  for (const FileError& error : listing.errors) inputs.errors.push_back(error);
  if (listing.images.empty() && listing.errors.empty()) {
    inputs.errors.emplace_back(
        folder,
        listing.raw_files > 0
            ? "the folder holds no images but raw files; develop them into JPEG or TIFF first"
            : "the folder holds no images");
  }
  inputs.raw_files += listing.raw_files;
  inputs.thumbnail_folders += listing.thumbnail_folders;
}

std::vector<Input> without_repeats(const std::vector<Input>& images) {
  std::vector<Input> unique;
  std::set<fs::path> seen;
  for (const Input& input : images) {
    if (seen.insert(full_path(input.image)).second) unique.push_back(input);
  }
  return unique;
}

// Namesakes take in one folder after another of their paths, until those tell them apart. The
// paths differ, so this ends.
void separate_namesakes(std::vector<Input>& images) {
  for (bool clashed = true; clashed;) {
    clashed = false;
    std::map<fs::path, int> uses;
    for (const Input& input : images) ++uses[input.result];
    for (Input& input : images) {
      if (uses[input.result] == 1) continue;
      clashed = true;
      fs::path above = full_path(input.image);
      for ([[maybe_unused]] const fs::path& part : input.result) above = above.parent_path();
      input.result = above.filename() / input.result;
    }
  }
}

}  // namespace

Inputs find_inputs(const std::vector<fs::path>& paths, const fs::path& masks, Progress& progress) {
  Inputs inputs;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_folder(path, masks, inputs);
    } else if (error) {
      inputs.errors.emplace_back(path, error.message());
    } else {
      inputs.images.push_back({path, path.filename(), path.filename()});
    }
  }
  inputs.images = without_repeats(inputs.images);
  separate_namesakes(inputs.images);
  for (const FileError& error : inputs.errors) progress.path_failed(error);
  return inputs;
}

}  // namespace cudasift::collection
