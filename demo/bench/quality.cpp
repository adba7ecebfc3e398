#include "bench/quality.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include <cudasift/estimator.hpp>
#include <cudasift/image_file.hpp>

#include "drawing/outline.hpp"
#include "match_ends.hpp"

namespace cudasift::demo {
namespace {

namespace fs = std::filesystem;

constexpr double kCorrectPixels = 3;
constexpr double kCornerPixels = 5;

// For each folder, the K of each file "H1toKp".
std::map<fs::path, std::vector<std::string>> find_sequences(
    const std::vector<std::string>& folders) {
  constexpr std::string_view kStart = "H1to";
  std::map<fs::path, std::vector<std::string>> sequences;
  for (const std::string& folder : folders) {
    for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
      const std::string name = file.filename();
      if (name.starts_with(kStart) && name.ends_with('p'))
        sequences[file.parent_path()].push_back(
            name.substr(kStart.size(), name.size() - kStart.size() - 1));
    }
  }
  if (sequences.empty())
    throw std::runtime_error(
        "--only quality needs a folder with files such as img1.png, img2.png and H1to2p");
  for (auto& numbers : sequences | std::views::values) std::ranges::sort(numbers);
  return sequences;
}

Image read_numbered(const fs::path& folder, const std::string& number) {
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.stem() == "img" + number && file.extension() != ".npy") return read_image(file);
  }
  throw FileError(folder / ("img" + number), "no image has this name, with any extension");
}

struct Score {
  std::size_t features = 0;
  std::size_t matches = 0;
  std::size_t correct = 0;
  int homographies = 0;

  Json row(const std::string& name) const {
    return {
        {"pair", name},
        {"features", features},
        {"matches", matches},
        {"correct", correct},
        {"precision", static_cast<double>(correct) / std::max(static_cast<double>(matches), 1.0)},
        {"homographies", homographies}};
  }
};

}  // namespace

Json measure_quality(const BenchSetup& setup, const MatchOptions& matching,
                     const std::vector<std::string>& folders) {
  Extractor extractor(setup.options, setup.device);
  Matcher matcher(matching, setup.device);
  Estimator estimator(Model::homography, {}, setup.device);
  Json rows = Json::array();
  Score total;
  for (const auto& [folder, numbers] : find_sequences(folders)) {
    const Image first = read_numbered(folder, "1");
    const Features a = extractor.extract(first.view());
    total.features += a.size();
    for (const std::string& number : numbers) {
      const cv::Matx33d truth = read_homography(folder / ("H1to" + number + "p"));
      const Features b = extractor.extract(read_numbered(folder, number).view());
      const std::vector<Match> matches = matcher.match(a, b);
      const MatchEnds ends(a.keypoints, b.keypoints, matches);
      Score score{b.size(), matches.size()};
      for (const auto& [in_a, in_b] : std::views::zip(ends.a, ends.b))
        score.correct += cv::norm(transfer(truth, in_a) - cv::Point2d(in_b)) < kCorrectPixels;
      Json error;
      if (const std::optional<Fit> fit = estimator.fit(a, b, matches)) {
        error =
            corner_error(cv::Matx33d(fit->b_from_a.data()), truth, {first.width(), first.height()});
        score.homographies = error.get<double>() < kCornerPixels ? 1 : 0;
      }
      rows.push_back(score.row(fs::canonical(folder).filename().native() + " 1 to " + number));
      if (!error.is_null()) rows.back()["corner_error"] = error;
      total = {total.features + score.features, total.matches + score.matches,
               total.correct + score.correct, total.homographies + score.homographies};
    }
  }
  rows.push_back(total.row("total"));
  return rows;
}

void print_quality(const Json& rows) {
  print_table({{"pair", "pair"},
               {"features", "features"},
               {"matches", "matches"},
               {"correct", "correct"},
               {"precision", "precision", 3},
               {"homographies", "homographies"},
               {"corner_error", "corner error", 2}},
              rows);
}

}  // namespace cudasift::demo
