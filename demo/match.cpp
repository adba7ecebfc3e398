#include <cstdio>
#include <utility>

#include <CLI/CLI.hpp>
#include <opencv2/imgcodecs.hpp>

#include <cudasift/extractor.hpp>
#include <cudasift/feature_file.hpp>

#include "arguments.hpp"
#include "bench/table.hpp"
#include "bench/timing.hpp"
#include "commands.hpp"
#include "drawing/outline.hpp"
#include "drawing/pair.hpp"
#include "drawing/picture.hpp"
#include "io/diagnosis.hpp"
#include "io/file_error.hpp"
#include "match_file.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

struct MatchArguments {
  std::array<std::string, 2> images;
  std::array<std::string, 2> masks;
  std::array<std::optional<int>, 2> pages;
  std::string picture;
  std::string truth;
  std::string match_file;
  Model model = Model::homography;
  Camera shared_camera;
  std::array<Camera, 2> cameras;
  bool guided = false;
  bool json = false;
  int runs = 0;
  MatchOptions matching;
  FitOptions fitting;
  ExtractionArguments extraction;

  Camera camera(int side) const { return cameras[side].is_known() ? cameras[side] : shared_camera; }
};

// One image of the pair, with its mask. A feature file has neither.
struct Side {
  Image image;
  Image mask_pixels;
  ImageView view;
  MaskView mask;
};

bool is_npy_file(const std::filesystem::path& path) { return path.extension() == ".npy"; }

Side read_side(const MatchArguments& arguments, int index) {
  const ExtractionArguments& extraction = arguments.extraction;
  const std::string& mask =
      arguments.masks[index].empty() ? extraction.mask_path : arguments.masks[index];
  const ImageFile file(arguments.images[index]);
  const std::optional<int> shared_page = file.pages() > 1 ? extraction.page : std::nullopt;
  Side side{file.decode(arguments.pages[index] ? arguments.pages[index] : shared_page),
            mask.empty() ? Image() : read_mask(mask),
            {},
            {}};
  side.view = side.image.view(extraction.white_level, extraction.black_level);
  side.mask = side.image.mask_with(side.mask_pixels.as_mask());
  return side;
}

struct Result {
  std::array<Side, 2> sides;
  std::array<Features, 2> features;
  std::vector<Match> matches;
  std::optional<Fit> fit;
  std::vector<std::pair<const char*, double>> milliseconds;  ///< By stage.
};

Result run_stages(const MatchArguments& arguments, Device device) {
  Extractor extractor(arguments.extraction.options, device);
  Matcher matcher(arguments.matching, device);
  Estimator estimator(arguments.model, arguments.fitting, device);
  Result result;

  const auto time_stage = [&](const char* name, const std::function<void()>& stage) {
    result.milliseconds.emplace_back(name, arguments.runs > 0
                                               ? median_milliseconds({arguments.runs, 0}, stage)
                                               : milliseconds_of(stage));
  };
  const auto time_each_side = [&](const char* name, const std::function<void(int)>& stage) {
    time_stage(name, [&] {
      for (const int i : {0, 1}) io::naming_file(arguments.images[i], [&] { stage(i); });
    });
  };
  time_each_side("read", [&](int i) {
    if (!is_npy_file(arguments.images[i])) {
      result.sides[i] = read_side(arguments, i);
      return;
    }
    const Features& features = result.features[i] = read_features(arguments.images[i]);
    if (features.descriptors.size() != features.size()) throw Error("it holds no descriptors");
  });
  time_each_side("extract", [&](int i) {
    const Side& side = result.sides[i];
    if (side.view.data != nullptr) result.features[i] = extractor.extract(side.view, side.mask);
  });
  const Features& a = result.features[0];
  const Features& b = result.features[1];
  time_stage("match", [&] { result.matches = matcher.match(a, b); });
  const auto fit = [&](const std::vector<Match>& matches) {
    return estimator.fit({a, arguments.camera(0)}, {b, arguments.camera(1)}, matches);
  };
  time_stage("fit", [&] { result.fit = fit(result.matches); });
  if (!arguments.guided || !result.fit) return result;

  const TwoViewModel guide = *result.fit;
  time_stage("guided", [&] {
    std::vector<Match> more = matcher.match(a, b, {&guide, arguments.fitting.threshold});
    if (std::optional<Fit> again = fit(more)) {
      result.matches = std::move(more);
      result.fit = std::move(again);
    }
  });
  return result;
}

Json rows_of(const Matrix3& m) {
  return {{m[0], m[1], m[2]}, {m[3], m[4], m[5]}, {m[6], m[7], m[8]}};
}

Json summarise(const MatchArguments& arguments, const Result& result, Device device) {
  Json summary{{"device", device_label(device)},
               {"features", {result.features[0].size(), result.features[1].size()}},
               {"matches", result.matches.size()},
               {"model", name(arguments.model)},
               {"inliers", 0},
               {"residual", nullptr},
               {"homography", nullptr}};
  for (const int i : {0, 1}) {
    if (result.features[i].size() > 0) continue;
    const Side& side = result.sides[i];
    summary["no_features"][i == 0 ? "a" : "b"] = side.view.data != nullptr
                                                     ? io::why_no_features(side.view, side.mask)
                                                     : "the file holds none";
  }
  const std::optional<Fit>& fit = result.fit;
  summary[name(arguments.model)] = fit ? rows_of(fit->matrix()) : Json();
  if (arguments.model == Model::essential) {
    summary["rotation"] = fit ? rows_of(fit->rotation) : Json();
    summary["translation"] = fit ? Json(fit->translation) : Json();
  }
  if (fit) {
    summary["inliers"] = fit->inlier_count;
    summary["residual"] = fit->residual;
  }
  for (const auto& [stage, time] : result.milliseconds) summary["milliseconds"][stage] = time;
  return summary;
}

void print_rows(const char* title, const Json& rows) {
  for (const std::array<double, 3> row : rows) {
    std::printf("%-10s%13.6g %13.6g %13.6g\n", std::exchange(title, ""), row[0], row[1], row[2]);
  }
}

void print_summary(const MatchArguments& arguments, const Json& summary) {
  const int matches = summary["matches"];
  const int inliers = summary["inliers"];
  std::printf("features  %d and %d\n", summary["features"][0].get<int>(),
              summary["features"][1].get<int>());
  const Json reasons = summary.value("no_features", Json::object());
  for (const auto& side : reasons.items()) {
    std::printf("          %s has no features, as %s\n",
                arguments.images[side.key() == "b"].c_str(),
                side.value().get<std::string>().c_str());
  }
  std::printf("matches   %d\n", matches);
  if (inliers == 0) {
    std::printf("model     no model: the matches support no %s model\n", name(arguments.model));
  } else {
    std::printf("model     %s, with %d inliers and a residual of %.2f px\n", name(arguments.model),
                inliers, summary["residual"].get<double>());
    print_rows("", summary[name(arguments.model)]);
  }
  if (inliers > 0 && arguments.model == Model::essential) {
    print_rows("rotation", summary["rotation"]);
    print_rows("direction", Json::array({summary["translation"]}));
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
  if (inliers == 0 && reasons.empty() && !arguments.extraction.options.tilts)
    std::puts("If the views are far apart, try --preset steep.");
  if (arguments.model == Model::homography && 2 * inliers < matches &&
      matches >= arguments.fitting.min_inliers) {
    std::puts(
        "A homography explains few of the matches. If the scene is not flat, try --model "
        "fundamental.");
  }
}

void check_outputs(const MatchArguments& arguments) {
  if (!arguments.picture.empty()) require_picture_name(arguments.picture);
  if (!arguments.match_file.empty() && !is_npy_file(arguments.match_file)) {
    throw FileError(arguments.match_file, "give the matches the extension .npy");
  }
  for (const std::string& output : {arguments.picture, arguments.match_file}) {
    for (const std::string& input : {arguments.images[0], arguments.images[1], arguments.masks[0],
                                     arguments.masks[1], arguments.extraction.mask_path}) {
      if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
        throw FileError(output, "this would overwrite an input");
      }
    }
  }
}

void check_model(const MatchArguments& arguments) {
  const int cameras = arguments.camera(0).is_known() + arguments.camera(1).is_known();
  if (arguments.model == Model::essential && cameras < 2) {
    throw CLI::ValidationError(
        "--model essential needs the cameras: give --camera, or --camera-a and --camera-b");
  }
  if (arguments.model != Model::essential && cameras > 0) {
    throw CLI::ValidationError("a camera needs --model essential");
  }
  if (is_epipolar(arguments.model) && !arguments.truth.empty()) {
    throw CLI::ValidationError("--truth needs --model homography, or a simpler one");
  }
}

void check_feature_files(const MatchArguments& arguments) {
  for (const int i : {0, 1}) {
    const bool is_masked = !arguments.masks[i].empty() || !arguments.extraction.mask_path.empty();
    const bool needs_pixels =
        is_masked || !arguments.picture.empty() || (i == 0 && !arguments.truth.empty());
    if (is_npy_file(arguments.images[i]) && needs_pixels) {
      throw FileError(arguments.images[i],
                      "a mask, a picture or --truth needs the image, not its features");
    }
  }
}

void match(const MatchArguments& arguments) {
  check_feature_files(arguments);
  check_outputs(arguments);
  check_model(arguments);
  std::optional<cv::Matx33d> truth;
  if (!arguments.truth.empty()) truth = read_homography(arguments.truth);

  const Device device = arguments.extraction.device();
  const Result result = run_stages(arguments, device);
  const std::optional<Fit>& fit = result.fit;
  Json summary = summarise(arguments, result, device);
  if (truth && fit) {
    summary["corner_error"] =
        corner_error(cv::Matx33d(fit->b_from_a.data()), *truth,
                     {result.sides[0].view.width, result.sides[0].view.height});
  }
  const MatchEnds ends(result.features[0].keypoints, result.features[1].keypoints, result.matches);
  if (!arguments.picture.empty()) {
    write_picture(arguments.picture, draw_pair(to_8_bit(result.sides[0].view),
                                               to_8_bit(result.sides[1].view), ends, fit));
  }
  if (!arguments.match_file.empty()) write_matches(arguments.match_file, result.matches, ends, fit);
  if (arguments.json) {
    std::puts(summary.dump(2).c_str());
  } else {
    print_summary(arguments, summary);
  }
}

void add_camera_option(CLI::App& group, const char* option, Camera& camera, const char* help) {
  const auto set = [option, &camera](const std::vector<float>& values) {
    if (values.size() != 4 || !(values[0] > 0 && values[1] > 0)) {
      throw CLI::ValidationError(option, "give FX,FY,CX,CY, with focal lengths above 0");
    }
    camera = {values[0], values[1], values[2], values[3]};
    camera.validate();
  };
  group.add_option_function<std::vector<float>>(option, set, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("FX,FY,CX,CY");
}

}  // namespace

void add_match_command(CLI::App& program) {
  const auto arguments = std::make_shared<MatchArguments>();
  CLI::App& command = *program.add_subcommand("match", "Match two images and fit their geometry");
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return command.add_option(name, path, help)->type_name("FILE");
  };
  add_file("A", arguments->images[0], "The first image, or its .npy file from extract")->required();
  add_file("B", arguments->images[1], "The same for the second")->required();
  add_file("-o,--output", arguments->picture, "Draw the pair and its matches here");
  add_file("--save-matches", arguments->match_file, "Write the matches to this .npy file");
  add_file("--truth", arguments->truth, "Report the error against this homography from A to B");
  add_file("--mask-a", arguments->masks[0], "As --mask, for A alone");
  add_file("--mask-b", arguments->masks[1], "As --mask, for B alone");
  command.add_option("--page-a", arguments->pages[0], "As --page, for A alone");
  command.add_option("--page-b", arguments->pages[1], "As --page, for B alone");
  command.add_flag("--json", arguments->json, "Print JSON");
  command
      .add_option("--runs", arguments->runs, "Time each stage as the median of so many warm runs")
      ->check(CLI::Range(0, 1'000'000));
  arguments->extraction.add_to(command, [&matching = arguments->matching](
                                            const MatchOptions& preset) { matching = preset; });
  CLI::App& matching = add_match_options(command, arguments->matching);
  matching.add_flag("--mutual", arguments->matching.mutual, "Keep only mutual nearest neighbours");
  matching.add_flag("--symmetric,!--no-symmetric", arguments->matching.symmetric,
                    "As --mutual, with the ratio test both ways");
  matching.add_flag("--guided", arguments->guided,
                    "Match again among the features that agree with the model, and fit again");

  CLI::App& group = *command.add_option_group("Geometry");
  const auto add = [&](const char* name, auto& value, const char* help) {
    return group.add_option(name, value, help)->capture_default_str();
  };
  group
      .add_option_function<std::string>(
          "--model",
          [&model = arguments->model](const std::string& text) { model = parse_model(text); },
          "translation, rigid, similarity, affine or homography; for a scene that is not flat, "
          "fundamental or essential")
      ->default_str(name(arguments->model));
  add_camera_option(group, "--camera", arguments->shared_camera,
                    "In pixels, for --model essential");
  add_camera_option(group, "--camera-a", arguments->cameras[0], "As --camera, for A alone");
  add_camera_option(group, "--camera-b", arguments->cameras[1], "As --camera, for B alone");
  add("--threshold", arguments->fitting.threshold, "An inlier's largest error, in pixels");
  add("--hypotheses", arguments->fitting.hypotheses, "The most samples that RANSAC tries");
  add("--min-inliers", arguments->fitting.min_inliers, "A model's fewest inliers beyond chance");
  add("--seed", arguments->fitting.seed, "RANSAC's seed");
  command.callback([arguments] { match(*arguments); });
}

}  // namespace cudasift::demo
