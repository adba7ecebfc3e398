// The table of pairs is cut into square tiles. A lane loads the images of one tile at a time, so
// its memory does not depend on the number of images, and each upload serves many pairs.

#include "collection/matching.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include <cudasift/error.hpp>
#include <cudasift/stream.hpp>

#include "runtime/thread_pool.hpp"

namespace cudasift::collection {
namespace {

// While one lane of a GPU reads or writes the store, the others keep the card busy.
constexpr int kGpuLanes = 3;
// Larger tiles save little more of the uploads, and share the work less evenly.
constexpr std::size_t kMaxTileSide = 64;
// A lane enqueues as many pairs as may fill this with their results, and then waits.
constexpr std::size_t kResultBytes = 8 << 20;
constexpr int kMaxBatch = 256;

using PairIterator = ImagePairs::const_iterator;

struct Layout {
  std::vector<Device> lanes;
  int rows = 1;  // The most features in an image.
  int tile_side = kMaxTileSide;
  int pairs_at_once = kMaxBatch;
};

Layout lay_out(const std::vector<int>& images, const MatchingSetup& setup) {
  Layout layout;
  for (const int features : images) layout.rows = std::max(layout.rows, features);
  const std::size_t side_bytes = 2 * sizeof(Descriptor) * layout.rows;
  std::size_t side = kMaxTileSide;
  for (const Device device : setup.devices) {
    const std::size_t limit =
        setup.memory_limit != 0 ? setup.memory_limit : device_info(device).memory_bytes / 8;
    // A device that is listed twice shares its limit.
    const std::size_t listings =
        std::max<std::size_t>(std::count(setup.devices.begin(), setup.devices.end(), device), 1);
    const std::size_t workspace =
        Matcher(setup.options, device).workspace_bytes(layout.rows, layout.rows);
    const std::size_t least = listings * (workspace + side_bytes);
    if (limit < least) {
      throw OutOfMemory("matching needs a --memory-limit of " + std::to_string(least) + " bytes");
    }
    const std::size_t lanes =
        std::min<std::size_t>(device.is_cuda() ? kGpuLanes : 1, limit / least);
    layout.lanes.insert(layout.lanes.end(), lanes, device);
    const std::size_t spare = limit / listings / lanes - workspace;
    side = std::min(side, spare / side_bytes);
    const std::size_t more_pairs = (spare - side * side_bytes) / workspace;
    layout.pairs_at_once =
        static_cast<int>(std::min<std::size_t>(layout.pairs_at_once, 1 + more_pairs));
  }
  // A small set too has tiles for every lane.
  layout.tile_side = static_cast<int>(std::min(side, 1 + images.size() / layout.lanes.size()));
  return layout;
}

// Sorts the pairs by tile. Returns where each tile begins, and then the end.
std::vector<PairIterator> cut_into_tiles(ImagePairs& pairs, int side) {
  const auto in_earlier_tile = [side](ImagePair a, ImagePair b) {
    return ImagePair(a.first / side, a.second / side) < ImagePair(b.first / side, b.second / side);
  };
  std::stable_sort(pairs.begin(), pairs.end(), in_earlier_tile);
  std::vector<PairIterator> bounds{pairs.begin()};
  while (bounds.back() != pairs.end()) {
    bounds.push_back(
        std::upper_bound(bounds.back(), pairs.cend(), *bounds.back(), in_earlier_tile));
  }
  return bounds;
}

class Lane {
 public:
  Lane(Store& store, const MatchOptions& options, const Layout& layout, Device device)
      : store_(store),
        rows_(layout.rows),
        stream_(device),
        batch_(device.is_cuda()
                   ? std::clamp<int>(kResultBytes / (sizeof(Match) * rows_), 1, kMaxBatch)
                   : 1),
        descriptors_(2 * sizeof(Descriptor) * rows_ * layout.tile_side, device),
        counts_(2 * sizeof(FeatureCounts) * layout.tile_side, device, Memory::pinned),
        matches_(batch_, rows_, device, Memory::pinned),
        matcher_(options, device) {
    matcher_.reserve(rows_, rows_, std::min(batch_, layout.pairs_at_once));
  }

  /// False if `report` stopped it.
  bool match_tile(PairIterator begin, PairIterator end,
                  const std::function<bool(std::size_t)>& report) {
    loaded_.clear();
    while (begin != end) {
      std::vector<SetPair> pairs(std::min<std::ptrdiff_t>(batch_, end - begin));
      std::transform(begin, begin + pairs.size(), pairs.begin(),
                     [&](ImagePair pair) { return SetPair{load(pair.first), load(pair.second)}; });
      const FeatureSetsView sets{nullptr, descriptors_.as<Descriptor>(),
                                 counts_.as<FeatureCounts>(), rows_,
                                 static_cast<int>(loaded_.size())};
      matcher_.match_async(sets, pairs, matches_, stream_);
      stream_.wait();
      for (int i = 0; i < static_cast<int>(pairs.size()); ++i) {
        const MatchesView found = matches_.view()[i];
        store_.add_matches(*begin++, {found.matches, found.matches + *found.count});
      }
      if (!report(pairs.size())) return false;
    }
    return true;
  }

 private:
  /// The number of the set that holds the image.
  int load(int image) {
    const auto [entry, is_new] = loaded_.emplace(image, static_cast<int>(loaded_.size()));
    const int set = entry->second;
    if (!is_new) return set;
    const std::vector<Descriptor> rows = store_.descriptors(image);
    descriptors_.write(rows.data(), rows.size() * sizeof(Descriptor),
                       sizeof(Descriptor) * rows_ * set, stream_);
    counts_.as<FeatureCounts>()[set] = {static_cast<std::int32_t>(rows.size())};
    return set;
  }

  Store& store_;
  const int rows_;
  const DeviceStream stream_;
  const int batch_;
  Buffer descriptors_;
  const Buffer counts_;
  const DeviceMatchLists matches_;
  std::map<int, int> loaded_;
  Matcher matcher_;  // Last, so that it waits for its work before the buffers are freed.
};

}  // namespace

void match_pairs(Store& store, ImagePairs pairs, const MatchingSetup& setup,
                 const std::function<bool(std::size_t)>& report) {
  if (pairs.empty()) return;
  const Layout layout = lay_out(store.feature_counts(), setup);
  const std::vector<PairIterator> bounds = cut_into_tiles(pairs, layout.tile_side);
  const std::size_t tiles = bounds.size() - 1;
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t done = 0;
  const auto advance = [&](std::size_t more) {
    const std::lock_guard lock(mutex);
    return report(done += more);
  };
  const auto run_lane = [&](int index, int /*worker*/) {
    try {
      Lane lane(store, setup.options, layout, layout.lanes[index]);
      std::size_t tile = next++;
      while (tile < tiles && lane.match_tile(bounds[tile], bounds[tile + 1], advance))
        tile = next++;
    } catch (...) {
      next = tiles;
      throw;
    }
  };
  const int lanes = static_cast<int>(layout.lanes.size());
  cpu::ThreadPool(lanes).for_each(lanes, run_lane);
}

}  // namespace cudasift::collection
