#include "extract/cuda/delivery.hpp"

#include <algorithm>

#include "runtime/huge_pages.hpp"

namespace cudasift::gpu {
namespace {

// Enough rows to fill a large card, and few enough to stay in the host's cache.
constexpr int kPortion = 8192;

// Describing this many takes longer than any allocator, so the card never waits for one.
constexpr int kEarlyRows = 4 * kPortion;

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

Delivery::Delivery(Device device)
    : slots_{Slot{{kPortion, device, Memory::pinned}, Event(device.index())},
             Slot{{kPortion, device, Memory::pinned}, Event(device.index())}} {}

template <class Fill, class Total, class Empty>
void Delivery::pump(cudaStream_t stream, Fill fill, Total total, Empty empty) {
  const auto slot_at = [&](int first) -> Slot& { return slots_[first / kPortion % slots_.size()]; };
  const auto start = [&](int first) {
    fill(slot_at(first).rows.view(), first);
    slot_at(first).filled.record(stream);
  };
  const auto await = [&](int first) {
    slot_at(first).filled.wait();
    return slot_at(first).rows.view();
  };
  start(0);
  const int rows = total(await(0));
  for (int first = 0, left = rows; left > 0; left -= kPortion, first = rows - std::max(left, 0)) {
    if (left > kPortion) start(first + kPortion);
    empty(await(first), first, std::min(left, kPortion));
  }
}

FeatureCounts Delivery::append_listed(const Work& work, bool with_descriptors, Features& features) {
  FeatureCounts counts;
  pump(
      work.stream,
      [&](FeaturesView portion, int first) {
        if (!with_descriptors) portion.descriptors = nullptr;
        describe(work, work.images[0].arrays.listed(), first, portion);
      },
      [&](const FeaturesView& portion) {
        counts = *portion.counts;
        reserve_more(features.keypoints, counts.count);
        if (with_descriptors) reserve_more(features.descriptors, counts.count);
        return counts.count;
      },
      [&](const FeaturesView& portion, int /*first*/, int rows) {
        features.keypoints.insert(features.keypoints.end(), portion.keypoints,
                                  portion.keypoints + rows);
        if (!with_descriptors) return;
        features.descriptors.insert(features.descriptors.end(), portion.descriptors,
                                    portion.descriptors + rows);
      });
  return counts;
}

// The kernel writes the counts to pinned memory before it makes the first descriptors, so the
// caller allocates while it runs.
FeatureCounts Delivery::allocate_listed(const Work& work, bool with_descriptors,
                                        const FeaturesAllocator& allocate) {
  Slot& slot = slots_[0];
  if (with_descriptors && early_descriptors_.size() == 0) {
    early_descriptors_ = Buffer(kEarlyRows * sizeof(Descriptor), slot.rows.device());
  }
  auto* const early = with_descriptors ? early_descriptors_.as<Descriptor>() : nullptr;
  const FeaturesView listed = work.images[0].arrays.listed();
  FeatureCounts* const pinned = slot.rows.view().counts;
  constexpr FeatureCounts kUnwritten{-1, -1, Status{-1}};
  *pinned = kUnwritten;
  describe(work, listed, 0, {nullptr, early, pinned, kEarlyRows});
  slot.filled.record(work.stream);

  const volatile FeatureCounts& seen = *pinned;
  while (seen.count == kUnwritten.count || seen.found == kUnwritten.found ||
         seen.status == kUnwritten.status) {
    if (slot.filled.is_reached()) slot.filled.wait();  // Throws if the kernel has failed.
  }
  const FeatureCounts counts{seen.count, seen.found, seen.status};
  if (counts.status == Status::overflow) return counts;

  const FeaturesView output = allocate(counts.count);
  const int early_rows = with_descriptors ? std::min(counts.count, kEarlyRows) : 0;
  if (with_descriptors && counts.count > early_rows) {
    describe(work, listed, early_rows,
             {nullptr, output.descriptors + early_rows, nullptr, counts.count - early_rows});
  }
  enqueue_copy(output.descriptors, early, early_rows * sizeof(Descriptor), work.stream);
  enqueue_copy(output.keypoints, listed.keypoints, counts.count * sizeof(Keypoint), work.stream);
  if (output.counts != nullptr)
    enqueue_copy(output.counts, listed.counts, sizeof counts, work.stream);
  return counts;
}

void Delivery::describe_given(const Work& work, const FeaturesView& features) {
  pump(
      work.stream,
      [&](const FeaturesView& portion, int first) {
        const int rows = std::min(features.capacity - first, kPortion);
        std::copy_n(features.keypoints + first, rows, portion.keypoints);
        describe(work, {portion.keypoints, nullptr, nullptr, rows}, 0,
                 {nullptr, portion.descriptors, nullptr, rows});
      },
      [&](const FeaturesView& /*portion*/) { return features.capacity; },
      [&](const FeaturesView& portion, int first, int rows) {
        std::copy_n(portion.descriptors, rows, features.descriptors + first);
      });
}

}  // namespace cudasift::gpu
