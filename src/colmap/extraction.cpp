#include "colmap/extraction.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "io/image_file.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::colmap {
namespace {

namespace fs = std::filesystem;
using collection::ImageRun;
using collection::Input;

// Of the bytes, so that it outlasts a copy to another machine.
std::string fingerprint(const fs::path& file) {
  if (file.empty()) return "";
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::to_string(std::hash<std::string>()(bytes.str())) + ' ';
}

// Undoes an EXIF orientation.
cv::Mat as_stored(const cv::Mat& shown, int orientation) {
  const auto is_among = [&](std::initializer_list<int> values) {
    return std::find(values.begin(), values.end(), orientation) != values.end();
  };
  if (orientation < 2) return shown;
  cv::Mat stored = is_among({5, 6, 7, 8}) ? cv::Mat(shown.t()) : shown.clone();
  if (is_among({3, 4, 6, 7})) cv::flip(stored, stored, 0);
  if (is_among({2, 3, 7, 8})) cv::flip(stored, stored, 1);
  return stored;
}

std::string fingerprint(const Input& input, const ImageRun& run) {
  return fingerprint(input.image) + fingerprint(run.masks().file_of(input));
}

NewImage extract(const Input& input, const io::Exif& exif, const ColmapOptions& options,
                 ImageRun& run) {
  // COLMAP turns no picture by its tag. OpenCV turns a TIFF whatever it is told.
  io::Image image =
      io::read_image(input.image, options.extraction.white_level, io::Turn::as_stored);
  if (exif.from_tiff) image.pixels = as_stored(image.pixels, exif.orientation);
  cv::Mat mask = run.masks().pixels_in(run.masks().file_of(input));
  if (!mask.empty() && mask.size() != image.pixels.size()) mask = as_stored(mask, exif.orientation);
  Camera camera = make_camera(options.camera_model, image.pixels.size(), exif);
  if (options.camera_per_image) camera.identity = input.name;
  return {input.name, fingerprint(input, run), camera, exif.position,
          run.dispatcher().submit(Request{image.view(), mask_view(mask), nullptr}).get()};
}

void require_same_sources(Database& database, const std::vector<Input>& inputs,
                          const ImageRun& run) {
  std::map<std::string, const Input*> by_name;
  for (const Input& input : inputs) by_name[input.name] = &input;
  const std::map<std::string, StoredImage> images = database.images();
  const std::vector<std::pair<std::string, StoredImage>> stored(images.begin(), images.end());
  cpu::ThreadPool(run.threads())
      .for_each(static_cast<int>(stored.size()), [&](int index, int /*worker*/) {
        const auto& [name, image] = stored[index];
        const auto input = by_name.find(name);
        if (input != by_name.end() && image.fingerprint == fingerprint(*input->second, run)) return;
        const char* change =
            input == by_name.end() ? ", which the folder lacks" : " from another file or mask";
        throw FileError(database.path(), "it holds " + name + change + "; name a new file");
      });
}

}  // namespace

ExtractionSummary add_images(Database& database, ImageRun& run, const collection::Inputs& inputs,
                             const std::vector<io::Exif>& tags, const ColmapOptions& options) {
  require_same_sources(database, inputs.images, run);
  const std::map<std::string, StoredImage> stored = database.images();
  ExtractionSummary summary = run.run(inputs, [&](std::size_t index) {
    ImageRun::Result result;
    if (stored.count(inputs.images[index].name) > 0) {
      result.outcome.kind = ImageOutcome::skipped;
      return result;
    }
    NewImage image = extract(inputs.images[index], tags[index], options, run);
    result.outcome.features = image.features.size();
    result.store = [&database, image = std::move(image)] { database.add_image(image); };
    return result;
  });
  database.commit();
  return summary;
}

}  // namespace cudasift::colmap
