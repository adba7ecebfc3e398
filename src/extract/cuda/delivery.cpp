#include "extract/cuda/delivery.hpp"

#include <algorithm>

#include "extract/cuda/appendix.hpp"

namespace cudasift::gpu {
namespace {

// Enough rows to fill a large card, and few enough to stay in the host's cache.
constexpr int kPortion = 8192;

// Describing this many takes longer than any allocator, so the card never waits for one.
constexpr int kEarlyRows = 4 * kPortion;

constexpr FeatureCounts kUnwritten{-1, -1, Status{-1}};

}  // namespace

Delivery::Delivery(Device device, CopyThreads& threads, Wait wait)
    : threads_(threads),
      wait_(wait),
      slots_{Slot{{kPortion, device, Memory::pinned}, Event(device.index(), wait)},
             Slot{{kPortion, device, Memory::pinned}, Event(device.index(), wait)}} {}

Delivery::Slot& Delivery::slot_for(int first_row) {
  return slots_[first_row / kPortion % slots_.size()];
}

// The kernel writes the counts to pinned memory before it makes the first descriptors, so the host
// can allocate while it runs.
void Delivery::start_listed(const Work& work, FeaturesView output) {
  output.counts = slots_[0].rows.view().counts;
  *output.counts = kUnwritten;
  describe(work, {work.images[0].arrays.listed()}, output);
  slots_[0].filled.record(work.stream);
}

bool Delivery::has_counts() const {
  const volatile FeatureCounts& seen = *slots_[0].rows.view().counts;
  return seen.count != kUnwritten.count && seen.found != kUnwritten.found &&
         seen.status != kUnwritten.status;
}

FeatureCounts Delivery::await_counts() const {
  while (!has_counts()) {
    // Waiting also throws if the kernel has failed.
    if (wait_ == Wait::sleep || slots_[0].filled.is_reached()) slots_[0].filled.wait();
  }
  const volatile FeatureCounts& seen = *slots_[0].rows.view().counts;
  return {seen.count, seen.found, seen.status};
}

template <class Fill, class Empty>
void Delivery::pump(int rows, cudaStream_t stream, Fill fill, Empty empty) {
  for (int first = 0, left = rows; left > 0; left -= kPortion, first = rows - std::max(left, 0)) {
    if (left > kPortion) {
      Slot& next = slot_for(first + kPortion);
      fill(next.rows.view(), first + kPortion);
      next.filled.record(stream);
    }
    empty(slot_for(first), first, std::min(left, kPortion));
  }
  slots_[0].filled.wait();  // Without any rows, nothing has waited for the stream yet.
}

FeatureCounts Delivery::append_listed(const Work& work, const Job& job, Features& features) {
  const auto wanted = [&](FeaturesView portion) {
    portion.counts = nullptr;
    return wanted_part(portion, job);
  };
  start_listed(work, wanted(slots_[0].rows.view()));
  // Until the count is known, the last image's is the best guess.
  const int tiles = work.images[0].plan.tile_count;
  Appendix appendix(features, job.with_descriptors, threads_);
  appendix.prepare(
      std::min(last_count_, static_cast<int>(std::int64_t{last_count_} * tiles / last_tiles_)),
      [this] { return has_counts(); });
  const FeatureCounts counts = await_counts();
  last_count_ = counts.count;
  last_tiles_ = tiles;
  if (counts.count == 0) appendix.prepare(0, [] { return true; });  // Frees the guess's room.

  const auto fill = [&](const FeaturesView& portion, int first) {
    describe(work, {work.images[0].arrays.listed(), first}, wanted(portion));
  };
  const auto empty = [&](const Slot& slot, int first, int rows) {
    if (first == 0) appendix.prepare(counts.count, [&] { return slot.filled.is_reached(); });
    slot.filled.wait();
    const FeaturesView portion = wanted(slot.rows.view());
    appendix.add(portion, rows);
    if (portion.shapes != nullptr) features.shapes.append_range(std::span(portion.shapes, rows));
  };
  pump(counts.count, work.stream, fill, empty);
  return counts;
}

FeatureCounts Delivery::allocate_listed(const Work& work, const Job& job,
                                        const FeaturesAllocator& allocate) {
  // A shape is a by-product of describing, and would be lost for the early rows.
  const int early_rows = job.with_descriptors && !work.options().gives_shapes() ? kEarlyRows : 0;
  if (early_rows > 0 && early_descriptors_.size() == 0) {
    early_descriptors_ = Buffer(kEarlyRows * sizeof(Descriptor), slots_[0].rows.device());
  }
  FeaturesView listed = work.images[0].arrays.listed();
  listed.descriptors = early_descriptors_.as<Descriptor>();
  start_listed(work, {nullptr, listed.descriptors, nullptr, early_rows});
  const FeatureCounts counts = await_counts();
  if (counts.status == Status::overflow) return counts;

  FeaturesView output = wanted_part(allocate(counts.count), job);
  output.capacity = counts.count;
  describe(work, {listed, 0, std::min(counts.count, early_rows)}, output);
  return counts;
}

void Delivery::describe_given(const Work& work, const FeaturesView& features) {
  const auto fill = [&](const FeaturesView& portion, int first) {
    const int rows = std::min(features.capacity - first, kPortion);
    std::copy_n(features.keypoints + first, rows, portion.keypoints);
    // The rows that a second pass skips must keep the first's descriptors.
    if (work.images[0].is_second_pass)
      std::copy_n(features.descriptors + first, rows, portion.descriptors);
    describe(work, {{portion.keypoints, nullptr, nullptr, rows}},
             {nullptr, portion.descriptors, nullptr, rows});
  };
  fill(slots_[0].rows.view(), 0);
  slots_[0].filled.record(work.stream);
  pump(features.capacity, work.stream, fill, [&](const Slot& slot, int first, int rows) {
    slot.filled.wait();
    std::copy_n(slot.rows.view().descriptors, rows, features.descriptors + first);
  });
}

}  // namespace cudasift::gpu
