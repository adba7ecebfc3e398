#include <cudasift/collection.hpp>
#include <cudasift/feature_file.hpp>

#include "collection/image_run.hpp"
#include "collection/journal.hpp"
#include "io/image_file.hpp"

namespace cudasift {

using namespace collection;

ExtractionSummary extract_files(const std::vector<std::filesystem::path>& paths,
                                const FeatureFolder& output, const FileExtraction& extraction,
                                Progress* progress) {
  ImageRun images(
      extraction,
      or_silent(progress));  // First, so that the devices start while the folders are walked.
  Journal journal(output.path);
  const Inputs inputs = find_inputs(paths, extraction.masks, or_silent(progress));
  std::string options = output.detect_only ? CUDASIFT_VERSION " keypoints" : CUDASIFT_VERSION;
  for (const auto& [name, value] : settings(extraction)) options.append(" ").append(value);

  return images.run(inputs, [&](std::size_t index) -> ImageRun::Result {
    const Input& input = inputs.images[index];
    const std::filesystem::path mask_file = images.masks().file_of(input);
    const std::string stem = output.path / input.result;
    ImageOutcome outcome{ImageOutcome::skipped, "", 0, stem + kResultSuffix,
                         output.draw ? stem + kPictureSuffix : ""};
    // Stamped before they are read, so that a change meanwhile shows in the next run.
    const std::string sources = options + stamp({input.image, mask_file});
    const auto entry = [&] { return sources + stamp({outcome.result, outcome.picture}); };
    if (output.skip_done && journal.has(entry())) return {outcome, {}};

    const io::Image image = io::read_image(input.image, extraction.white_level);
    const cv::Mat mask = images.masks().pixels_in(mask_file);
    const Features features =
        images.dispatcher()
            .submit({image.view(), mask_view(mask), nullptr, output.detect_only})
            .get();
    write_features(outcome.result, features, !output.detect_only);
    if (output.draw) output.draw(image.view(), features, outcome.picture);
    journal.add(entry());
    outcome.kind = ImageOutcome::done;
    outcome.features = features.size();
    return {outcome, {}};
  });
}

}  // namespace cudasift
