#include "colmap/extraction.hpp"

#include "io/decoder.hpp"
#include "io/orientation.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::colmap {
namespace {

using collection::ImageRun;
using collection::Input;

// An image's file and its mask's, each read once.
struct Sources {
  Sources(const Input& input, const ImageRun& run)
      : file(input.image),
        mask(run.masks().read(run.masks().file_of(input))),
        request(run.request_for(file, mask->pixels.as_mask())),
        metadata(file.metadata(request.page.value_or(0))) {}

  // Of the bytes, so that it outlasts a copy to another machine.
  std::string fingerprint() const {
    const auto digest = [](const ImageFile& source) {
      return std::to_string(std::hash<std::string_view>()(
                 io::as_chars(source.bytes().data(), source.bytes().size()))) +
             ' ';
    };
    return digest(file) + (mask->file ? digest(*mask->file) : "");
  }

  ImageFile file;
  std::shared_ptr<const collection::Mask> mask;
  FileRequest request;
  ImageMetadata metadata;
};

// Undoes an EXIF orientation.
io::Plane as_stored(const MaskView& shown, int orientation) {
  io::Plane copy(shown.width, shown.height);
  std::copy_n(shown.data, copy.size(), copy.row(0));
  return io::turned(std::move(copy), io::inverse_orientation(orientation));
}

NewImage extract(const Input& input, const ColmapOptions& options, ImageRun& run,
                 ImageOutcome& outcome) {
  Sources sources(input, run);
  FileRequest& request = sources.request;
  const ImageMetadata& metadata = sources.metadata;
  request.turn = Turn::as_stored;  // COLMAP turns no picture by its tag.
  io::Plane turned_mask;
  if (request.mask.data != nullptr && request.mask.width != metadata.width) {
    turned_mask = as_stored(request.mask, metadata.orientation);
    request.mask = {turned_mask.row(0), turned_mask.width, turned_mask.height};
  }
  NewImage image{input.name, sources.fingerprint(), make_camera(options.camera_model, metadata),
                 metadata.position, run.dispatcher().extract(request)};
  if (options.camera_per_image) image.camera.identity = input.name;
  outcome.pages = {collection::outcome_of(request, image.features)};
  return image;
}

// Returns the inputs that the database lacks.
std::vector<Input> check_stored(Database& database, const std::vector<Input>& inputs,
                                const ImageRun& run, int threads, Positions& positions) {
  const auto refuse = [&](const std::string& name, const char* change) {
    throw FileError(database.path(), "it holds " + name + change + "; name a new file");
  };
  const std::map<std::string, StoredImage> stored = database.images();
  std::map<std::string, StoredImage> unclaimed = stored;
  std::vector<Input> lacking;
  for (const Input& input : inputs) {
    if (unclaimed.erase(input.name) == 0) lacking.push_back(input);
  }
  if (!unclaimed.empty()) refuse(unclaimed.begin()->first, ", which the folder lacks");
  cpu::ThreadPool(threads).for_each(static_cast<int>(inputs.size()),
                                    [&](int index, int /*worker*/) {
                                      const auto image = stored.find(inputs[index].name);
                                      if (image == stored.end()) return;
                                      const Sources sources(inputs[index], run);
                                      if (image->second.fingerprint != sources.fingerprint())
                                        refuse(image->first, " from another file or mask");
                                      positions[index] = sources.metadata.position;
                                    });
  return lacking;
}

}  // namespace

ExtractionSummary add_images(Database& database, ImageRun& run, const collection::Inputs& inputs,
                             const ColmapOptions& options, Positions& positions) {
  const int threads = Device::cpu(options.extraction.decoding.threads).threads();
  run.expect(check_stored(database, inputs.images, run, threads, positions));
  const std::map<std::string, StoredImage> stored = database.images();
  ExtractionSummary summary = run.run(inputs, [&](std::size_t index) {
    const Input& input = inputs.images[index];
    ImageRun::Result result{{ImageOutcome::skipped, input.image, "", {}}, {}};
    if (stored.contains(input.name)) return result;
    NewImage image = extract(input, options, run, result.outcome);
    positions[index] = image.position;
    result.outcome.kind = ImageOutcome::done;
    result.store = [&database, image = std::move(image)] { database.add_image(image); };
    return result;
  });
  database.commit();
  return summary;
}

}  // namespace cudasift::colmap
