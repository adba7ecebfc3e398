#include <cstdio>

#include <CLI/CLI.hpp>
#include <opencv2/imgcodecs.hpp>

#include <cudasift/extractor.hpp>

#include "arguments.hpp"
#include "bench/table.hpp"
#include "bench/timing.hpp"
#include "commands.hpp"
#include "drawing/outline.hpp"
#include "drawing/pair.hpp"
#include "io/file_error.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

struct MatchArguments {
  std::array<std::string, 2> images;
  std::array<std::string, 2> masks;
  std::string picture;
  std::string truth;
  std::string model = "homography";
  bool json = false;
  int runs = 0;
  MatchOptions matching;
  HomographyOptions fitting;
  ExtractionArguments extraction;
};

// Either kind of model.
struct Fit {
  cv::Matx33d matrix;
  std::vector<std::uint8_t> inliers;
  float residual;
};

struct Result {
  std::array<io::Image, 2> images;
  std::array<Features, 2> features;
  std::vector<Match> matches;
  std::optional<Fit> fit;
  std::vector<std::pair<const char*, double>> milliseconds;  ///< By stage.
};

Result run_stages(const MatchArguments& arguments, Device device) {
  const ExtractionArguments& extraction = arguments.extraction;
  Extractor extractor(extraction.options, device);
  Matcher matcher(arguments.matching, device);
  HomographyEstimator estimator(arguments.fitting, device);
  Result result;
  std::array<cv::Mat, 2> masks;

  const auto time_stage = [&](const char* name, const std::function<void()>& stage) {
    result.milliseconds.emplace_back(name, arguments.runs > 0
                                               ? median_milliseconds({arguments.runs, 0}, stage)
                                               : milliseconds_of(stage));
  };
  time_stage("read", [&] {
    for (const int i : {0, 1}) {
      result.images[i] = io::read_image(arguments.images[i], extraction.white_level);
      masks[i] =
          io::read_mask(arguments.masks[i].empty() ? extraction.mask_path : arguments.masks[i]);
    }
  });
  time_stage("extract", [&] {
    for (const int i : {0, 1}) {
      result.features[i] = io::naming_file(arguments.images[i], [&] {
        return extractor.extract(result.images[i].view(), mask_view(masks[i]));
      });
    }
  });
  const Features& a = result.features[0];
  const Features& b = result.features[1];
  time_stage("match", [&] { result.matches = matcher.match(a, b); });
  time_stage("fit", [&] {
    if (arguments.model == "fundamental") {
      const auto fit =
          collection::fit_fundamental(a.keypoints, b.keypoints, result.matches, arguments.fitting);
      if (fit) result.fit = {fit->b_from_a, fit->inliers, fit->residual};
    } else if (const auto fit = estimator.homography(a, b, result.matches)) {
      result.fit = {cv::Matx33d(fit->b_from_a.data()), fit->inliers, fit->residual};
    }
  });
  return result;
}

Json summarise(const MatchArguments& arguments, const Result& result, Device device) {
  Json summary{{"device", device_label(device)},
               {"features", {result.features[0].size(), result.features[1].size()}},
               {"matches", result.matches.size()},
               {"model", arguments.model},
               {"inliers", 0},
               {"residual", nullptr},
               {"homography", nullptr}};
  Json& matrix = summary[arguments.model];
  if (const std::optional<Fit>& fit = result.fit) {
    for (int row = 0; row < 3; ++row) {
      matrix.push_back({fit->matrix(row, 0), fit->matrix(row, 1), fit->matrix(row, 2)});
    }
    summary["inliers"] = cv::countNonZero(fit->inliers);
    summary["residual"] = fit->residual;
  }
  for (const auto& [stage, time] : result.milliseconds) summary["milliseconds"][stage] = time;
  return summary;
}

void print_summary(const MatchArguments& arguments, const Json& summary) {
  const int matches = summary["matches"];
  const int inliers = summary["inliers"];
  std::printf("features  %d and %d\n", summary["features"][0].get<int>(),
              summary["features"][1].get<int>());
  std::printf("matches   %d\n", matches);
  if (inliers == 0) {
    std::printf("model     no model: the matches support no %s\n",
                arguments.model == "homography" ? "homography" : "fundamental matrix");
  } else {
    std::printf("model     %s, with %d inliers and a residual of %.2f px\n",
                arguments.model.c_str(), inliers, summary["residual"].get<double>());
  }
  for (const std::array<double, 3> row : summary[arguments.model]) {
    std::printf("          %13.6g %13.6g %13.6g\n", row[0], row[1], row[2]);
  }
  if (summary.contains("corner_error")) {
    std::printf("error     %.2f px at A's corners, against %s\n",
                summary["corner_error"].get<double>(), arguments.truth.c_str());
  }
  std::printf("device    %s\ntime      ", summary["device"].get<std::string>().c_str());
  for (const auto& stage : summary["milliseconds"].items()) {
    std::printf("%s %.2f ms, ", stage.key().c_str(), stage.value().get<double>());
  }
  std::puts(arguments.runs > 0 ? "warm" : "allocation included");
  if (!arguments.picture.empty()) std::printf("picture   %s\n", arguments.picture.c_str());
  if (arguments.model == "homography" && 2 * inliers < matches &&
      matches >= arguments.fitting.min_inliers) {
    std::puts(
        "A homography explains few of the matches. If the scene is not flat, try --model "
        "fundamental.");
  }
}

void check_picture(const MatchArguments& arguments) {
  if (!cv::haveImageWriter(arguments.picture)) {
    throw FileError(arguments.picture, "give the picture an extension such as .png or .jpg");
  }
  for (const std::string& input : {arguments.images[0], arguments.images[1], arguments.masks[0],
                                   arguments.masks[1], arguments.extraction.mask_path}) {
    if (std::error_code absent; std::filesystem::equivalent(input, arguments.picture, absent)) {
      throw FileError(arguments.picture, "the picture would overwrite an input");
    }
  }
}

void match(const MatchArguments& arguments) {
  const bool planar = arguments.model == "homography";
  if (!arguments.picture.empty()) check_picture(arguments);
  std::optional<cv::Matx33d> truth;
  if (!arguments.truth.empty()) {
    if (!planar) throw CLI::ValidationError("--truth needs --model homography");
    truth = read_homography(arguments.truth);
  }

  const Device device = arguments.extraction.device();
  const Result result = run_stages(arguments, device);
  const std::optional<Fit>& fit = result.fit;
  Json summary = summarise(arguments, result, device);
  if (truth && fit) {
    summary["corner_error"] = corner_error(fit->matrix, *truth, result.images[0].pixels.size());
  }
  if (!arguments.picture.empty()) {
    const collection::MatchEnds ends(result.features[0].keypoints, result.features[1].keypoints,
                                     result.matches);
    io::write_picture(arguments.picture,
                      draw_pair(result.images[0], result.images[1], ends,
                                fit ? fit->inliers : std::vector<std::uint8_t>(),
                                fit && planar ? std::optional(fit->matrix) : std::nullopt));
  }
  if (arguments.json) {
    std::puts(summary.dump(2).c_str());
  } else {
    print_summary(arguments, summary);
  }
}

}  // namespace

void add_match_command(CLI::App& program) {
  const auto arguments = std::make_shared<MatchArguments>();
  CLI::App& command = *program.add_subcommand("match", "Match two images and fit their geometry");
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return command.add_option(name, path, help)->type_name("FILE");
  };
  add_file("A", arguments->images[0], "The first image")->required();
  add_file("B", arguments->images[1], "The second image")->required();
  add_file("-o,--output", arguments->picture, "Draw the pair and its matches here");
  add_file("--truth", arguments->truth, "Report the error against this homography from A to B");
  add_file("--mask-a", arguments->masks[0], "As --mask, for A alone");
  add_file("--mask-b", arguments->masks[1], "As --mask, for B alone");
  command.add_flag("--json", arguments->json, "Print JSON");
  command
      .add_option("--runs", arguments->runs, "Time each stage as the median of so many warm runs")
      ->check(CLI::Range(0, 1'000'000));
  arguments->extraction.add_to(command);
  add_match_options(command, arguments->matching)
      .add_flag("--mutual", arguments->matching.mutual, "Keep only mutual nearest neighbours");

  CLI::App& group = *command.add_option_group("Geometry");
  const auto add = [&](const char* name, auto& value, const char* help) {
    return group.add_option(name, value, help)->capture_default_str();
  };
  add("--model", arguments->model, "fundamental suits scenes that are not flat")
      ->check(CLI::IsMember({"homography", "fundamental"}));
  add("--threshold", arguments->fitting.threshold, "An inlier's largest error, in pixels");
  add("--hypotheses", arguments->fitting.hypotheses, "The most samples that RANSAC tries");
  add("--min-inliers", arguments->fitting.min_inliers, "A model's fewest inliers beyond chance");
  add("--seed", arguments->fitting.seed, "RANSAC's seed");
  command.callback([arguments] { match(*arguments); });
}

}  // namespace cudasift::demo
