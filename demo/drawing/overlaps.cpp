#include "drawing/overlaps.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <opencv2/imgproc.hpp>

namespace cudasift::demo {
namespace {

constexpr int kMostPixels = 2048;  // Along the table. With more images, several share a pixel.
constexpr int kNamedCell = 12;
constexpr int kLargestCell = 32;

// `rows` has each image's place in the table.
cv::Mat draw_cells(const Overlaps& overlaps, const std::vector<int>& rows, int side) {
  const auto edge = [&](int row) {
    return static_cast<int>(std::int64_t{row} * side / std::ssize(rows));
  };
  const auto span = [&](int image) {
    return cv::Range(edge(rows[image]), std::max(edge(rows[image] + 1), edge(rows[image]) + 1));
  };
  int most = 2;
  for (const Overlaps::Pair& pair : overlaps.pairs) most = std::max(most, pair.inliers);
  cv::Mat1b strength(side, side, std::uint8_t{0});
  for (const auto& [a, b, matches, inliers] : overlaps.pairs) {
    for (cv::Mat cell : {strength(span(a), span(b)), strength(span(b), span(a))}) {
      cv::max(cell, UINT8_MAX * std::log(inliers) / std::log(most), cell);
    }
  }
  cv::Mat cells;
  cv::applyColorMap(strength, cells, cv::COLORMAP_INFERNO);
  return cells;
}

cv::Mat draw_names(const Overlaps& overlaps, const std::vector<int>& rows, int cell) {
  constexpr int kMargin = 6;
  constexpr int kMostLetters = 40;
  constexpr double kScale = 0.35;
  std::vector<std::string> names;
  int width = 0;
  for (const std::string& name : overlaps.images) {
    std::string& shown = names.emplace_back(
        name.substr(name.size() - std::min<std::size_t>(name.size(), kMostLetters)));
    // The font has only ASCII.
    std::ranges::replace_if(
        shown, [](unsigned char letter) { return std::isprint(letter) == 0; }, '?');
    width =
        std::max(width, cv::getTextSize(shown, cv::FONT_HERSHEY_SIMPLEX, kScale, 1, nullptr).width);
  }
  cv::Mat3b column(cell * static_cast<int>(rows.size()), width + 2 * kMargin,
                   cv::Vec3b::all(UINT8_MAX));
  for (const auto& [name, row] : std::views::zip(names, rows)) {
    cv::putText(column, name, {kMargin, row * cell + cell / 2 + 3}, cv::FONT_HERSHEY_SIMPLEX,
                kScale, {}, 1, cv::LINE_AA);
  }
  return column;
}

}  // namespace

cv::Mat draw_overlaps(const Overlaps& overlaps) {
  const int count = static_cast<int>(overlaps.images.size());
  std::vector<int> rows(count);
  for (const auto& [row, image] : overlaps.groups() | std::views::join | std::views::enumerate)
    rows[image] = static_cast<int>(row);
  const int cell = std::min(kMostPixels / count, kLargestCell);
  cv::Mat picture = draw_cells(overlaps, rows, cell > 0 ? cell * count : kMostPixels);
  if (cell >= kNamedCell) cv::hconcat(draw_names(overlaps, rows, cell), picture, picture);
  return picture;
}

}  // namespace cudasift::demo
