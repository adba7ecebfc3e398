#include "collection/image_run.hpp"

#include <algorithm>

#include "io/diagnosis.hpp"
#include "io/formats.hpp"
#include "io/output_file.hpp"
#include "io/pixel_request.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::collection {

std::map<std::string, std::string> settings(const FileExtraction& extraction) {
  // A new option stops this from compiling until it has been placed.
  const auto& [layers, contrast, edge, sigma, max_features, keep, double_image, upright, root_sift,
               memory_limit] = extraction.options;
  return {{"--layers", spelled(layers)},
          {"--contrast-threshold", spelled(contrast)},
          {"--edge-threshold", spelled(edge)},
          {"--sigma", spelled(sigma)},
          {"--max-features", spelled(max_features)},
          {"--keep", keep == Keep::largest ? "largest" : "strongest"},
          {"--no-doubling", double_image ? "off" : "on"},
          {"--upright", upright ? "on" : "off"},
          {"--root-sift", root_sift ? "on" : "off"},
          {"--white-level", spelled(extraction.white_level)},
          {"--black-level", spelled(extraction.black_level)},
          {"--page", spelled(extraction.page.value_or(0))}};
}

Progress& or_silent(Progress* progress) {
  static Progress silent;
  return progress != nullptr ? *progress : silent;
}

Pixels::Pixels(const FileRequest& request)
    : image(std::get<ImageFile>(request.file).decode(request.page, request.turn)),
      views(io::pixel_request(request, image)) {}

PageOutcome outcome_of(const FileRequest& request, const Features& features) {
  if (features.size() > 0) return {features.size(), "", {}, {}};
  const Pixels pixels(request);
  return {0, io::why_no_features(pixels.views.image, pixels.views.mask), {}, {}};
}

ImageRun::ImageRun(const FileExtraction& extraction, Progress& progress)
    : progress_(progress),
      extraction_(extraction),
      dispatcher_(extraction.options, extraction.devices, {}, extraction.decoding),
      masks_(extraction.masks) {}

FileRequest ImageRun::request_for(const ImageFile& file, const MaskView& mask) const {
  return {file,
          file.pages() > 1 ? extraction_.page : std::nullopt,
          Turn::as_shown,
          extraction_.white_level,
          extraction_.black_level,
          mask};
}

void ImageRun::expect(const std::vector<Input>& images) {
  // A sample is enough, and asking a network for every file's size would take long.
  constexpr std::size_t kSample = 100;
  const std::size_t step = images.size() / kSample + 1;
  std::uintmax_t bytes = 0;
  for (std::size_t index = 0; index < images.size(); index += step) {
    if (!io::has_jpeg_extension(images[index].image)) continue;
    std::error_code unknown;
    const std::uintmax_t size = std::filesystem::file_size(images[index].image, unknown);
    if (!unknown) bytes += step * size;
  }
  dispatcher_.expect_jpeg(bytes);
}

bool ImageRun::has_no_device() const {
  const std::vector<DeviceReport> devices = dispatcher_.report();
  return std::ranges::all_of(devices,
                             [](const DeviceReport& report) { return report.failure.has_value(); });
}

ExtractionSummary ImageRun::run(const Inputs& inputs,
                                const std::function<Result(std::size_t)>& work) {
  const int count = static_cast<int>(inputs.images.size());
  ExtractionSummary summary{inputs.images.size(),     0, 0, inputs.errors.size(), inputs.raw_files,
                            inputs.thumbnail_folders, 0, {}};
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<int, Result> held_back;
  int ended = 0;
  bool is_stopping = false;

  const auto end = [&](const Result& result) {
    if (result.store) result.store();
    summary.done += result.outcome.kind == ImageOutcome::done ? 1 : 0;
    summary.skipped += result.outcome.kind == ImageOutcome::skipped ? 1 : 0;
    progress_.image_ended(result.outcome);
  };
  const auto attempt = [&](int index) -> Result {
    try {
      return io::naming_file(inputs.images[index].image, [&] { return work(index); });
    } catch (const io::OutputFailure&) {
      return {{}, [failure = std::current_exception()] { std::rethrow_exception(failure); }};
    } catch (const FileError& error) {
      return {{ImageOutcome::failed, inputs.images[index].image, error.what(), {}}, {}};
    }
  };

  progress_.stage_began(Progress::Stage::extraction, count);
  cpu::ThreadPool(std::min(dispatcher_.useful_threads(), count))
      .for_each(count, [&](int index, int /*worker*/) {
        std::unique_lock lock(mutex);
        if (is_stopping) return;
        lock.unlock();
        Result result = attempt(index);
        lock.lock();
        try {
          // The summary names the devices' errors once; every image would only repeat them.
          const bool is_lost = result.outcome.kind == ImageOutcome::failed && has_no_device();
          const bool holds_features = result.store != nullptr;
          if (!is_lost) held_back.emplace(index, std::move(result));
          for (; const auto next = held_back.extract(ended); ++ended) end(next.mapped());
          is_cancelled_ |= !progress_.stage_advanced(ended + held_back.size());
          is_stopping |= is_lost || is_cancelled_;
          advanced.notify_all();
          // Results that await their turn take memory, so their threads wait with them.
          if (holds_features) advanced.wait(lock, [&] { return ended > index || is_stopping; });
        } catch (...) {
          is_stopping = true;
          advanced.notify_all();
          throw;
        }
      });
  for (const auto& [index, result] : held_back) {
    if (!result.store) end(result);
  }
  summary.decoded_on_cards = dispatcher_.decoded_on_cards();
  summary.devices = dispatcher_.report();
  progress_.extraction_ended(summary);
  return summary;
}

}  // namespace cudasift::collection
