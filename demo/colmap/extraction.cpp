#include "colmap/extraction.hpp"

#include <algorithm>
#include <fstream>
#include <future>
#include <sstream>

#include <opencv2/core.hpp>

#include <cudasift/dispatcher.hpp>

#include "common/image_file.hpp"
#include "common/parallel.hpp"
#include "extract/masks.hpp"
#include "extract/stop_signal.hpp"
#include "extract/tally.hpp"

namespace cudasift::demo {
namespace {

namespace fs = std::filesystem;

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

class Sources {
 public:
  explicit Sources(const ExtractionArguments& arguments)
      : arguments_(arguments), masks_(arguments.mask_path) {}

  std::string fingerprint_of(const Input& input) const {
    return fingerprint(input.image) + fingerprint(masks_.file_of(input));
  }

  NewImage extract(const Photograph& photograph, const CameraChoice& cameras,
                   Dispatcher& dispatcher) const {
    const auto& [input, exif] = photograph;
    // COLMAP turns no picture by its tag. OpenCV turns a TIFF whatever it is told.
    Image image = read_image(input.image, arguments_.white_level, Turn::as_stored);
    if (exif.from_tiff) image.pixels = as_stored(image.pixels, exif.orientation);
    cv::Mat mask = masks_.pixels_in(masks_.file_of(input));
    if (!mask.empty() && mask.size() != image.pixels.size())
      mask = as_stored(mask, exif.orientation);
    Camera camera = make_camera(cameras.model, image.pixels.size(), exif);
    if (cameras.one_an_image) camera.identity = input.name;
    return {input.name, fingerprint_of(input), camera, exif.position,
            dispatcher.submit(Request{image.view(), mask_view(mask), nullptr}).get()};
  }

 private:
  const ExtractionArguments& arguments_;
  const Masks masks_;
};

void require_same_sources(Database& database, const std::vector<Photograph>& photographs,
                          const Sources& sources, int threads) {
  std::map<std::string, const Input*> inputs;
  for (const Photograph& photograph : photographs)
    inputs[photograph.input.name] = &photograph.input;
  const std::map<std::string, StoredImage> by_name = database.images();
  const std::vector<std::pair<std::string, StoredImage>> stored(by_name.begin(), by_name.end());
  parallel_while(stored.size(), threads, [&](std::size_t index) {
    const auto& [name, image] = stored[index];
    const auto input = inputs.find(name);
    if (input != inputs.end() && image.fingerprint == sources.fingerprint_of(*input->second))
      return true;
    throw FileError(database.path(), "it holds " + name +
                                         (input == inputs.end() ? ", which the folder lacks"
                                                                : " from another file or mask") +
                                         "; name a new file");
  });
}

}  // namespace

bool add_photographs(Database& database, const std::vector<Photograph>& photographs,
                     const ExtractionArguments& arguments, const CameraChoice& cameras) {
  Dispatcher dispatcher(arguments.options, arguments.devices());
  const Sources sources(arguments);
  const int threads = arguments.image_threads();
  require_same_sources(database, photographs, sources, threads);
  const std::map<std::string, StoredImage> stored = database.images();

  Tally tally(photographs.size());
  // Each image is added after the one before it, so that ids are the same on every run.
  std::vector<std::promise<void>> added(photographs.size());
  std::vector<std::future<void>> turns;
  turns.reserve(added.size());
  for (std::promise<void>& promise : added) turns.push_back(promise.get_future());

  parallel_while(photographs.size(), threads, [&](std::size_t index) {
    // However this call ends, dropping the promise ends the next one's wait.
    const std::promise<void> turn = std::move(added[index]);
    const Input& input = photographs[index].input;
    ImageOutcome outcome{ImageOutcome::skipped, ""};
    std::optional<NewImage> image;
    try {
      if (stored.count(input.name) == 0) {
        image = naming_file(
            input.image, [&] { return sources.extract(photographs[index], cameras, dispatcher); });
        outcome.kind = ImageOutcome::done;
      }
    } catch (const FileError& error) {
      if (all_failed(dispatcher.report())) return false;
      outcome = {ImageOutcome::failed, error.what()};
    }
    if (index > 0) turns[index - 1].wait();
    if (image) database.add_image(*image);
    tally.add(index, std::move(outcome));
    return !stop_requested();
  });
  database.commit();
  tally.finish(dispatcher.report());
  return tally.is_complete();
}

}  // namespace cudasift::demo
