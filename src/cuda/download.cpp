#include "cuda/download.hpp"

#include <algorithm>

#include "core/huge_pages.hpp"

namespace cudasift::gpu {
namespace {

// Enough rows to fill a large card, and few enough to stay in the host's cache.
constexpr int kBatch = 8192;

DeviceFeatures pinned_batch(int device) { return {kBatch, Device::cuda(device), Memory::pinned}; }

template <class Row>
void reserve_more(std::vector<Row>& rows, std::size_t more) {
  // Stripes append many times, and a copy costs far more than room that is never touched.
  if (rows.size() + more <= rows.capacity()) return;
  rows.reserve(8 * rows.size() + more);
  // Smaller blocks may lie in malloc's heaps, which huge pages would bloat for good.
  constexpr std::size_t kAlwaysMapped = std::size_t{32} << 20;
  const std::size_t bytes = rows.capacity() * sizeof(Row);
  if (bytes >= kAlwaysMapped) prefer_huge_pages(rows.data(), bytes);
}

}  // namespace

Download::Download(int device)
    : slots_{Slot{pinned_batch(device), make_event()}, Slot{pinned_batch(device), make_event()}} {}

template <class Fill, class Total, class Empty>
void Download::pump(cudaStream_t stream, Fill fill, Total total, Empty empty) {
  const auto slot_at = [&](int first) -> Slot& { return slots_[first / kBatch % slots_.size()]; };
  const auto start = [&](int first) {
    fill(slot_at(first).rows.view(), first);
    CUDASIFT_CHECK(cudaEventRecord(slot_at(first).filled.get(), stream));
  };
  const auto await = [&](int first) {
    CUDASIFT_CHECK(cudaEventSynchronize(slot_at(first).filled.get()));
    return slot_at(first).rows.view();
  };
  start(0);
  const int rows = total(await(0));
  for (int first = 0, left = rows; left > 0; left -= kBatch, first = rows - std::max(left, 0)) {
    if (left > kBatch) start(first + kBatch);
    empty(await(first), first, std::min(left, kBatch));
  }
}

FeatureCounts Download::append_listed(const Call& call, bool with_descriptors, Features& features) {
  FeatureCounts counts;
  pump(
      call.stream,
      [&](FeaturesView batch, int first) {
        if (!with_descriptors) batch.descriptors = nullptr;
        describe(call, call.workspace.listed(), first, batch);
      },
      [&](const FeaturesView& batch) {
        counts = *batch.counts;
        reserve_more(features.keypoints, counts.count);
        if (with_descriptors) reserve_more(features.descriptors, counts.count);
        return counts.count;
      },
      [&](const FeaturesView& batch, int /*first*/, int rows) {
        features.keypoints.insert(features.keypoints.end(), batch.keypoints,
                                  batch.keypoints + rows);
        if (!with_descriptors) return;
        features.descriptors.insert(features.descriptors.end(), batch.descriptors,
                                    batch.descriptors + rows);
      });
  return counts;
}

void Download::describe_given(const Call& call, const FeaturesView& features) {
  pump(
      call.stream,
      [&](const FeaturesView& batch, int first) {
        const int rows = std::min(features.capacity - first, kBatch);
        std::copy_n(features.keypoints + first, rows, batch.keypoints);
        describe(call, {batch.keypoints, nullptr, nullptr, rows}, 0,
                 {nullptr, batch.descriptors, nullptr, rows});
      },
      [&](const FeaturesView& /*batch*/) { return features.capacity; },
      [&](const FeaturesView& batch, int first, int rows) {
        std::copy_n(batch.descriptors, rows, features.descriptors + first);
      });
}

}  // namespace cudasift::gpu
