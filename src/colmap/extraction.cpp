#include "colmap/extraction.hpp"

#include <cstring>
#include <ranges>
#include <set>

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

NewImage extract(const Input& input, const CameraOptions& cameras, ImageRun& run,
                 ImageOutcome& outcome, const std::function<void(const Features&)>& note) {
  Sources sources(input, run);
  FileRequest& request = sources.request;
  const ImageMetadata& metadata = sources.metadata;
  request.turn = Turn::as_stored;  // COLMAP turns no picture by its tag.
  io::Plane turned_mask;
  if (request.mask.data != nullptr && request.mask.width != metadata.width) {
    turned_mask = as_stored(request.mask, metadata.orientation);
    request.mask = {turned_mask.row(0), turned_mask.width, turned_mask.height};
  }
  Features features = run.extract(request);
  outcome.pages = {collection::outcome_of(request, features)};
  note(features);
  return {input.name, sources.fingerprint(), make_camera(cameras, input.name, metadata),
          metadata.position, to_rows(std::move(features))};
}

struct Finding {
  bool has_changed = false;
  std::optional<GpsPosition> position;
};

// What COLMAP has added is taken on trust, and may be in a format that only COLMAP reads.
Finding examine(const Input& input, const StoredImage& stored, const ImageRun& run) {
  if (!stored.fingerprint.empty()) {
    const Sources sources(input, run);
    return {sources.fingerprint() != stored.fingerprint, sources.metadata.position};
  }
  try {
    return {false, ImageFile(input.image).metadata().position};
  } catch (const FileError&) {
    return {};
  }
}

}  // namespace

bool comes_before(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

Inventory take_inventory(Connection& connection, const std::filesystem::path& folder,
                         const std::vector<Input>& in_folder, const std::vector<Input>& wanted,
                         const ColmapOptions& options, const ImageRun& run) {
  const std::map<std::string, StoredImage> stored = read_images(connection);
  std::vector<Finding> findings(in_folder.size());
  const auto examine_one = [&](int index, int /*worker*/) {
    const auto image = stored.find(in_folder[index].name);
    if (image != stored.end()) findings[index] = examine(in_folder[index], image->second, run);
  };
  if (!stored.empty())
    cpu::ThreadPool(Device::cpu(options.extraction.decoding.threads).threads())
        .for_each(static_cast<int>(in_folder.size()), examine_one);
  std::map<std::string, Finding> found;
  for (const auto& [input, finding] : std::views::zip(in_folder, findings))
    found.emplace(input.name, finding);

  Inventory inventory;
  std::set<std::string> kept;
  for (const auto& [name, image] : stored) {
    std::error_code unknown;
    const bool is_absent =
        !found.contains(name) && !std::filesystem::exists(folder / name, unknown) && !unknown;
    const auto& [has_changed, position] = found[name];
    if (has_changed && !options.prune) {
      throw FileError(connection.name(),
                      "it holds " + name + " from another file or mask; give --prune to renew it");
    }
    if (options.prune && (is_absent || has_changed)) {
      inventory.to_prune.push_back(image.id);
    } else if (image.features) {
      inventory.entries.push_back({name, image.id, position});
      inventory.absent += is_absent ? 1 : 0;
      kept.insert(name);
    }
  }
  for (const Input& input : wanted) {
    if (kept.contains(input.name)) continue;
    inventory.lacking.push_back(input);
    inventory.entries.push_back({input.name});
  }
  std::ranges::sort(inventory.entries, comes_before, &collection::Roster::Entry::name);
  return inventory;
}

ExtractionSummary add_images(PairTables& tables, ImageRun& run, const collection::Inputs& inputs,
                             const CameraOptions& cameras, collection::Roster& roster,
                             collection::Pairing& pairing) {
  std::map<std::string, int> places;
  for (int place = 0; place < roster.size(); ++place) {
    if (roster[place].number == 0) places.emplace(roster[place].name, place);
  }
  const auto settle_from = [&](int place) {
    while (place < roster.size() && roster[place].number != 0) ++place;
    roster.settle(place);
  };
  settle_from(0);
  return run.run(inputs, [&](std::size_t index) {
    const Input& input = inputs.images[index];
    ImageRun::Result result{{ImageOutcome::skipped, input.image, "", {}}, {}};
    const auto found = places.find(input.name);
    if (found == places.end()) return result;
    NewImage image = extract(input, cameras, run, result.outcome, [&](const Features& features) {
      pairing.note(found->second, features);
    });
    result.outcome.kind = ImageOutcome::done;
    result.store = [&, place = found->second,
                    image = std::make_shared<NewImage>(std::move(image))] {
      roster[place].position = image->position;
      roster[place].number = tables.add_image(std::move(*image));
      settle_from(place);
    };
    return result;
  });
}

}  // namespace cudasift::colmap
