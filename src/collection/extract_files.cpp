#include <cudasift/collection.hpp>
#include <cudasift/feature_file.hpp>

#include <algorithm>
#include <deque>

#include "collection/head_start.hpp"
#include "collection/image_run.hpp"
#include "collection/journal.hpp"
#include "io/output_file.hpp"
#include "io/pixel_request.hpp"

namespace cudasift {
namespace {

using namespace collection;
namespace fs = std::filesystem;

// Takes images from their files to their results, on any number of threads.
class FolderWriter {
 public:
  FolderWriter(const FeatureFolder& output, const FileExtraction& extraction, ImageRun& run)
      : output_(output), run_(run), journal_(output.path), options_(CUDASIFT_VERSION) {
    if (output.detect_only) options_ += " keypoints";
    if (output.draw) options_ += " drawn";
    if (extraction.page) options_ += " one page";
    for (const auto& [name, value] : settings(extraction)) options_.append(" ").append(value);
  }

  ImageOutcome write(const Input& input, const std::function<ReadFile()>& read_file) {
    const fs::path mask_file = run_.masks().file_of(input);
    const fs::path stem = output_.path / input.result;
    const std::string settled = options_ + stamp({mask_file});
    const auto entry = [&](const std::string& image) {
      return settled + image + stamp(results_at(stem));
    };
    if (output_.skip_done && journal_.has(entry(stamp({input.image}))))
      return {ImageOutcome::skipped, input.image, "", {}};

    ReadFile read = read_file();
    const ImageFile& file = read.file;
    const std::shared_ptr<const Mask> mask = run_.masks().read(mask_file);
    FileRequest request = run_.request_for(file, mask->pixels.as_mask());
    request.owner = mask;
    request.detect_only = output_.detect_only;
    ImageOutcome outcome{ImageOutcome::done, input.image, "", {}};
    if (file.pages() == 1) {
      outcome.pages = {save(request, extract(request, std::move(read.image)), stem)};
    } else {
      const int first = request.page.value_or(0);
      outcome.pages = write_pages(request, first, request.page ? first : file.pages() - 1, stem);
    }
    journal_.add(entry(read.stamp));
    return outcome;
  }

 private:
  Features extract(const FileRequest& request, std::optional<Image> decoded) {
    if (!decoded) return run_.dispatcher().extract(request);
    return run_.dispatcher().submit(io::pixel_request(request, *decoded)).get();
  }

  // The files of one picture, or those in the folder of a stack.
  std::vector<fs::path> results_at(const fs::path& stem) const {
    std::vector<fs::path> files{stem.native() + kResultSuffix};
    if (output_.draw) files.emplace_back(stem.native() + kPictureSuffix);
    std::error_code absent;
    for (const fs::directory_entry& page : fs::directory_iterator(stem, absent))
      files.push_back(page);
    std::ranges::sort(files);
    return files;
  }

  // Several pages are in flight, as one stack may be the whole job.
  std::vector<PageOutcome> write_pages(FileRequest request, int first, int last,
                                       const fs::path& folder) {
    const std::size_t ahead = run_.dispatcher().useful_threads();
    std::vector<PageOutcome> pages;
    std::deque<std::future<Features>> in_flight;
    for (int page = first, next = first; page <= last; ++page, in_flight.pop_front()) {
      for (; next <= last && in_flight.size() < ahead; ++next) {
        request.page = next;
        in_flight.push_back(run_.dispatcher().submit(request));
      }
      request.page = page;
      pages.push_back(save(request, in_flight.front().get(), folder / std::to_string(page)));
    }
    return pages;
  }

  PageOutcome save(const FileRequest& request, const Features& features,
                   const fs::path& stem) const {
    PageOutcome page = outcome_of(request, features);
    page.result = stem.native() + kResultSuffix;
    write_features(page.result, features, !output_.detect_only);
    if (!output_.draw) return page;
    page.picture = stem.native() + kPictureSuffix;
    output_.draw(Pixels(request).views.image, features, page.picture);
    return page;
  }

  const FeatureFolder& output_;
  ImageRun& run_;
  Journal journal_;
  std::string options_;  // All that decides a result, but for the files.
};

}  // namespace

ExtractionSummary extract_files(const std::vector<fs::path>& paths, const FeatureFolder& output,
                                const FileExtraction& extraction, Progress* progress) {
  extraction.options.validate();
  // The devices start while the folders are walked and the first images decoded.
  auto starting = std::async(std::launch::async, [&] {
    return std::make_unique<ImageRun>(extraction, or_silent(progress));
  });
  const Inputs inputs = find_inputs(paths, extraction.masks, or_silent(progress));
  const int cores = Device::cpu(extraction.decoding.threads).threads();
  const bool reads_ahead = !output.skip_done && extraction.decoding.jpeg != JpegDecoder::card;
  HeadStart head_start(inputs.images, reads_ahead ? cores : 0);
  const std::unique_ptr<ImageRun> run = starting.get();
  if (!inputs.images.empty()) io::require_writable_folder(output.path);
  run->expect(inputs.images);
  FolderWriter writer(output, extraction, *run);
  return run->run(inputs, [&](std::size_t index) {
    return ImageRun::Result{
        writer.write(inputs.images[index], [&] { return head_start.take(index); }), {}};
  });
}

}  // namespace cudasift
