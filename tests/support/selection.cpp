#include "support/selection.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace cudasift::test {
namespace {

Features gather(const Features& features, const std::vector<std::size_t>& rows) {
  Features result;
  for (const std::size_t row : rows) {
    result.keypoints.push_back(features.keypoints[row]);
    if (!features.descriptors.empty()) result.descriptors.push_back(features.descriptors[row]);
    if (!features.shapes.empty()) result.shapes.push_back(features.shapes[row]);
  }
  return result;
}

template <class Key>
std::vector<std::size_t> rows_by(const Features& features, Key key) {
  std::vector<std::size_t> rows(features.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::stable_sort(rows.begin(), rows.end(), [&](std::size_t a, std::size_t b) {
    return key(features.keypoints[a]) < key(features.keypoints[b]);
  });
  return rows;
}

}  // namespace

Features sorted(const Features& features) {
  const auto place = [](const Keypoint& k) { return std::tuple(k.y, k.x, k.size, k.angle); };
  return gather(features, rows_by(features, place));
}

Features best(const Features& features, std::size_t count, Keep keep) {
  const Features in_tie_order = sorted(features);
  std::vector<std::size_t> rows = rows_by(in_tie_order, [&](const Keypoint& k) {
    return keep == Keep::largest ? -k.size : -k.response;
  });
  rows.resize(std::min(count, rows.size()));
  return sorted(gather(in_tie_order, rows));
}

Features filtered(const Features& features, const std::function<bool(const Keypoint&)>& passes) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < features.size(); ++row) {
    if (passes(features.keypoints[row])) rows.push_back(row);
  }
  return gather(features, rows);
}

}  // namespace cudasift::test
