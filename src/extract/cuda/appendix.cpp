#include "extract/cuda/appendix.hpp"

#include <algorithm>

#include "base/host_device.hpp"
#include "runtime/pages.hpp"

namespace cudasift::gpu {
namespace {

constexpr std::size_t kRowsPerTask = CopyThreads::kTaskBytes / sizeof(Descriptor);

// Gives the vector room for `total` rows. Only its first `filled` are worth keeping.
template <class Row>
void fit_room(std::vector<Row>& rows, std::size_t filled, std::size_t total) {
  const bool is_wasteful = filled == 0 && rows.capacity() > total + total / 2;
  if (total <= rows.capacity() && !is_wasteful) return;
  std::vector<Row> roomy;
  // The next count is seldom just what was expected. Stripes append many times, and a copy costs
  // far more than room that is never touched.
  roomy.reserve(8 * filled + total + total / 8);
  prefer_huge_pages_if_mapped(roomy.data(), roomy.capacity() * sizeof(Row));
  roomy.assign(rows.begin(), rows.begin() + filled);
  rows.swap(roomy);
}

}  // namespace

Appendix::Appendix(Features& features, bool with_descriptors, CopyThreads& threads)
    : features_(features),
      with_descriptors_(with_descriptors),
      threads_(threads),
      filled_(features.size()) {}

Appendix::~Appendix() { resize(filled_); }

void Appendix::resize(std::size_t rows) {
  features_.keypoints.resize(rows);
  if (with_descriptors_) features_.descriptors.resize(rows);
}

void Appendix::map_fresh_pages(std::size_t begin, std::size_t end) const {
  constexpr std::size_t kRowsToMap = 4 * kRowsPerTask;
  Descriptor* const rows = features_.descriptors.data();
  if (begin == end || is_mapped(rows + end - kRowsPerTask)) return;
  const auto map = [&](int task, int /*worker*/) {
    const std::size_t first = begin + task * kRowsToMap;
    map_pages(rows + first, std::min(kRowsToMap, end - first) * sizeof(Descriptor));
  };
  threads_.for_each(static_cast<int>(ceil_div(end - begin, kRowsToMap)), map);
}

void Appendix::prepare(int rows, const std::function<bool()>& is_due) {
  const std::size_t total = filled_ + rows;
  fit_room(features_.keypoints, filled_, total);
  if (!with_descriptors_) return;
  fit_room(features_.descriptors, filled_, total);
  const std::size_t ready = std::min({features_.size(), features_.descriptors.size(), total});
  resize(ready);
  if (rows * sizeof(Descriptor) < CopyThreads::kLeastBytes) return;
  const bool is_shared = threads_.expect(rows * sizeof(Descriptor));
  map_fresh_pages(ready, total);
  while (is_shared && features_.size() < total && !is_due())
    resize(std::min(features_.size() + kRowsPerTask, total));
}

void Appendix::add(const FeaturesView& portion, int rows) {
  const std::size_t ready = std::min<std::size_t>(features_.size() - filled_, rows);
  Keypoint* const keypoints = features_.keypoints.data() + filled_;
  Descriptor* const descriptors =
      with_descriptors_ ? features_.descriptors.data() + filled_ : nullptr;
  // The vectors have room for the rest too, so appending it moves nothing.
  const auto append_rest = [&](auto& to, const auto* from) {
    to.insert(to.end(), from + ready, from + rows);
  };
  const auto copy = [&](int task, int /*worker*/) {
    if (task == 0 && with_descriptors_) append_rest(features_.descriptors, portion.descriptors);
    if (task == 1) append_rest(features_.keypoints, portion.keypoints);
    if (task < 2) return;
    const std::size_t first = (task - 2) * kRowsPerTask;
    const std::size_t count = std::min(kRowsPerTask, ready - first);
    std::copy_n(portion.keypoints + first, count, keypoints + first);
    std::copy_n(portion.descriptors + first, count, descriptors + first);
  };
  threads_.for_each(2 + static_cast<int>(ceil_div(ready, kRowsPerTask)), copy);
  filled_ += rows;
}

}  // namespace cudasift::gpu
