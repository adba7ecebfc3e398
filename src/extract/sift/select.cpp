#include "extract/sift/select.hpp"

#include <algorithm>
#include <numeric>

#include "extract/sift/keypoint.hpp"

namespace cudasift::sift {
namespace {

template <class Row>
void keep_rows(std::vector<Row>& rows, const std::vector<int>& ascending) {
  if (rows.empty()) return;
  for (std::size_t i = 0; i < ascending.size(); ++i) rows[i] = rows[ascending[i]];
  rows.resize(ascending.size());
}

void keep_features(Features& features, std::vector<int> rows) {
  std::ranges::sort(rows);
  keep_rows(features.keypoints, rows);
  keep_rows(features.descriptors, rows);
  keep_rows(features.shapes, rows);
}

std::vector<int> all_rows(const Features& features) {
  std::vector<int> rows(features.size());
  std::ranges::iota(rows, 0);
  return rows;
}

}  // namespace

void keep_best(Features& features, int count, Keep keep) {
  if (features.size() <= static_cast<std::size_t>(count)) return;
  std::vector<int> rows = all_rows(features);
  std::nth_element(rows.begin(), rows.begin() + count, rows.end(), [&](int a, int b) {
    return Rank(features.keypoints[a], keep) < Rank(features.keypoints[b], keep);
  });
  rows.resize(count);
  keep_features(features, std::move(rows));
}

void keep_one_per_pixel(Features& features, Keep keep) {
  const auto pixel = [&](int row) { return pixel_key(features.keypoints[row]); };
  std::vector<int> rows = all_rows(features);
  std::ranges::stable_sort(rows, std::less(), [&](int row) {
    return std::pair(pixel(row), Rank(features.keypoints[row], keep));
  });
  rows.erase(std::ranges::unique(rows, {}, pixel).begin(), rows.end());
  keep_features(features, std::move(rows));
}

}  // namespace cudasift::sift
