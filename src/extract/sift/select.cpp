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

}  // namespace

void keep_best(Features& features, int count, Keep keep) {
  if (features.size() <= static_cast<std::size_t>(count)) return;
  std::vector<int> rows(features.size());
  std::ranges::iota(rows, 0);
  std::nth_element(rows.begin(), rows.begin() + count, rows.end(), [&](int a, int b) {
    return Rank(features.keypoints[a], keep) < Rank(features.keypoints[b], keep);
  });
  rows.resize(count);
  std::ranges::sort(rows);
  keep_rows(features.keypoints, rows);
  keep_rows(features.descriptors, rows);
  keep_rows(features.shapes, rows);
}

}  // namespace cudasift::sift
