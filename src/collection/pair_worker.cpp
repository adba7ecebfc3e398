#include "collection/pair_worker.hpp"

#include <algorithm>
#include <atomic>
#include <format>

#include <cudasift/error.hpp>

namespace cudasift::collection {
namespace {

// Enough rows of matches for the launches to cost little, and few enough to pin quickly.
constexpr int kRowsAtOnce = 1 << 21;

}  // namespace

int PairWorker::tile_side(const PairRules& rules, bool is_gpu) {
  constexpr int kRowsAlongAGpuTile = 1 << 19;
  constexpr int kRowsAlongACpuTile = 1 << 14;
  constexpr int kMostToVerify = 32;
  constexpr int kMostToCount = 256;
  if (!is_gpu && rules.fitting) return 2;
  return std::clamp((is_gpu ? kRowsAlongAGpuTile : kRowsAlongACpuTile) / rules.rows, 1,
                    rules.fitting ? kMostToVerify : kMostToCount);
}

PairWorker::PairWorker(const PairRules& rules, Device device, std::size_t memory_limit,
                       int namesakes) {
  const std::size_t least =
      PairLane(rules, device).bytes_for(1) + 2 * ResidentImages::bytes_each(rules.rows);
  std::size_t bytes =
      (memory_limit > 0 ? memory_limit : device_info(device).memory_bytes / 4) / namesakes;
  if (bytes < least) {
    throw OutOfMemory(
        std::format("matching needs a --memory-limit of {} bytes", least * namesakes));
  }
  for (;; bytes /= 2) {
    try {
      allocate(rules, device, bytes);
      return;
    } catch (const OutOfMemory&) {
      if (bytes / 2 < least) throw;  // Others have taken memory that the limit counted on.
    }
  }
}

// The lanes take up to half of the room, and the images the rest.
void PairWorker::allocate(const PairRules& rules, Device device, std::size_t bytes) {
  lanes_.reset();
  images_.reset();
  const PairLane gauge(rules, device);
  const std::size_t image_bytes = ResidentImages::bytes_each(rules.rows);
  const std::size_t least_each = gauge.bytes_for(1) + 2 * image_bytes;
  const int count =
      static_cast<int>(std::min<std::size_t>(useful_threads(device), bytes / least_each));
  int at_once = device.is_cuda() ? std::max(kRowsAtOnce / rules.rows, 1) : 1;
  while (at_once > 1 && gauge.bytes_for(at_once) + image_bytes > bytes / count / 2) at_once /= 2;

  const std::size_t fitting = (bytes - count * gauge.bytes_for(at_once)) / image_bytes;
  const int held = static_cast<int>(std::min<std::size_t>(fitting, rules.images));
  images_per_lane_ = held == rules.images ? held : held / count;
  images_.emplace(held, rules.rows, device);

  // Made now, so that a card with no room for them fails before it takes any work.
  auto ready = std::make_shared<std::vector<std::unique_ptr<PairLane>>>();
  for (int lane = 0; lane < count; ++lane)
    ready->emplace_back(std::make_unique<PairLane>(rules, device))->reserve(at_once);
  lanes_.emplace(count, [ready, next = std::make_shared<std::atomic<int>>()](int /*shares*/) {
    return std::move((*ready)[(*next)++]);
  });
}

// A tile with more images than a lane may hold is done in parts.
TileResult PairWorker::run(const Tile& tile, const ImageSource& source) {
  return lanes_->use(1, [&](PairLane& lane) {
    TileResult result;
    for (std::size_t first = 0; first < tile.pairs.size();) {
      std::vector<int> images;
      std::vector<int> places(tile.images.size(), -1);
      const auto place = [&](int image) {
        if (places[image] < 0) {
          places[image] = static_cast<int>(images.size());
          images.push_back(tile.images[image]);
        }
        return places[image];
      };
      std::vector<SetPair> pairs;
      for (const auto& [a, b] : std::span(tile.pairs).subspan(first)) {
        if (std::ssize(images) + (places[a] < 0) + (places[b] < 0) > images_per_lane_) break;
        pairs.push_back({place(a), place(b)});
      }
      const ResidentImages::Loan sets(*images_, images);
      sets.load(source, lane.stream());
      for (SetPair& pair : pairs) pair = {sets[pair.a], sets[pair.b]};
      lane.run(images_->view(), pairs, tile, static_cast<int>(first), result);
      first += pairs.size();
    }
    return result;
  });
}

}  // namespace cudasift::collection
