#include "extractor/plain_sift.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include <opencv2/imgproc.hpp>

#include "bench/opencv_sift.hpp"

namespace cudasift::test {
namespace {

constexpr int kBorder = 5;
constexpr int kBins = 36;

struct Octave {
  std::vector<cv::Mat1f> blurs;
  std::vector<cv::Mat1f> differences;

  // A site is (x, y, layer).
  float at(cv::Vec3i site) const { return differences[site[2]](site[1], site[0]); }
  bool has_inside(cv::Vec3i site) const {
    const cv::Rect inside(kBorder, kBorder, blurs[0].cols - 2 * kBorder,
                          blurs[0].rows - 2 * kBorder);
    return inside.contains({site[0], site[1]}) && site[2] >= 1 &&
           site[2] + 1 < static_cast<int>(differences.size());
  }
};

struct FittedExtremum {
  cv::Vec3i site;
  cv::Vec3f offset;
  float response;
};

double blur_at(const Options& options, double layer) {
  return options.sigma * std::exp2(layer / options.layers);
}

cv::Mat1f blurred(const cv::Mat1f& image, double from, double to) {
  cv::Mat1f result;
  cv::GaussianBlur(image, result, {}, std::sqrt(std::max(to * to - from * from, 0.01)));
  return result;
}

Octave build_octave(const cv::Mat1f& base, const Options& options) {
  Octave octave{{base}, {}};
  for (int layer = 0; layer < options.layers + 2; ++layer) {
    octave.blurs.push_back(
        blurred(octave.blurs[layer], blur_at(options, layer), blur_at(options, layer + 1)));
    octave.differences.emplace_back(octave.blurs[layer + 1] - octave.blurs[layer]);
  }
  return octave;
}

bool is_extremum(const Octave& octave, cv::Vec3i site) {
  const float value = octave.at(site);
  for (int n = 0; n < 27; ++n) {
    const float other = octave.at(site + cv::Vec3i(n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1));
    if (value > 0 ? other > value : other < value) return false;
  }
  return true;
}

std::pair<cv::Vec3f, cv::Matx33f> derivatives(const Octave& octave, cv::Vec3i site) {
  const std::array<cv::Vec3i, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const auto slope = [&](cv::Vec3i where, int axis) {
    return (octave.at(where + axes[axis]) - octave.at(where - axes[axis])) / 2;
  };
  cv::Vec3f gradient;
  cv::Matx33f hessian;
  for (int i = 0; i < 3; ++i) {
    gradient[i] = slope(site, i);
    hessian(i, i) = octave.at(site + axes[i]) + octave.at(site - axes[i]) - 2 * octave.at(site);
    for (int j = 0; j < i; ++j) {
      hessian(i, j) = hessian(j, i) = (slope(site + axes[j], i) - slope(site - axes[j], i)) / 2;
    }
  }
  return {gradient, hessian};
}

std::optional<FittedExtremum> fit_extremum(const Octave& octave, cv::Vec3i site,
                                           const Options& options) {
  for (int step = 0; step < 5 && octave.has_inside(site); ++step) {
    const auto [gradient, hessian] = derivatives(octave, site);
    const cv::Vec3f offset = -hessian.solve(gradient, cv::DECOMP_LU);
    const double distance = cv::norm(offset, cv::NORM_INF);
    if (!(distance < 1e6)) break;
    if (distance >= 0.5) {
      site += cv::Vec3i(offset);
      continue;
    }
    const float response = std::abs(octave.at(site) + gradient.dot(offset) / 2) / 255;
    const cv::Matx22f curvature = hessian.get_minor<2, 2>(0, 0);
    const double ratio = options.edge_threshold;
    const bool on_edge = std::pow(cv::trace(curvature), 2) * ratio >=
                         std::pow(ratio + 1, 2) * cv::determinant(curvature);
    if (on_edge || response * options.layers < options.contrast_threshold) break;
    return FittedExtremum{site, offset, response};
  }
  return std::nullopt;
}

std::vector<float> dominant_angles(const cv::Mat1f& blur, cv::Point centre, float sigma) {
  const int radius = cvRound(4.5F * sigma);
  const cv::Rect window =
      cv::Rect(centre.x - radius, centre.y - radius, 2 * radius + 1, 2 * radius + 1) &
      cv::Rect(1, 1, blur.cols - 2, blur.rows - 2);
  std::array<float, kBins> votes{};
  for (int y = window.y; y < window.br().y; ++y) {
    for (int x = window.x; x < window.br().x; ++x) {
      const float right = blur(y, x + 1) - blur(y, x - 1);
      const float up = blur(y - 1, x) - blur(y + 1, x);
      const float distance = std::hypot(x - centre.x, y - centre.y) / (1.5F * sigma);
      votes[cvRound(cv::fastAtan2(up, right) * kBins / 360) % kBins] +=
          std::hypot(right, up) * std::exp(-distance * distance / 2);
    }
  }

  const auto smooth = [&](int bin) {
    const auto vote = [&](int step) { return votes[(bin + step + kBins) % kBins]; };
    return vote(-2) + 4 * vote(-1) + 6 * vote(0) + 4 * vote(1) + vote(2);
  };
  float highest = 0;
  for (int bin = 0; bin < kBins; ++bin) highest = std::max(highest, smooth(bin));
  std::vector<float> angles;
  for (int bin = 0; bin < kBins; ++bin) {
    const float before = smooth(bin - 1);
    const float peak = smooth(bin);
    const float after = smooth(bin + 1);
    if (peak <= before || peak <= after || peak < 0.8F * highest) continue;
    const float summit = bin + (before - after) / (before - 2 * peak + after) / 2;
    angles.push_back(std::fmod(720 - summit * 360 / kBins, 360.0F));
  }
  return angles;
}

std::vector<FittedExtremum> fit_extrema(const Octave& octave, const Options& options) {
  const float threshold = std::floor(0.5F * options.contrast_threshold / options.layers * 255);
  std::vector<FittedExtremum> fits;
  std::set<std::array<int, 3>> settled;
  for (int layer = 1; layer <= options.layers; ++layer) {
    const cv::Mat1f& difference = octave.differences[layer];
    for (int y = kBorder; y < difference.rows - kBorder; ++y) {
      for (int x = kBorder; x < difference.cols - kBorder; ++x) {
        if (std::abs(difference(y, x)) <= threshold || !is_extremum(octave, {x, y, layer}))
          continue;
        const std::optional<FittedExtremum> fit = fit_extremum(octave, {x, y, layer}, options);
        if (fit && settled.insert({fit->site[0], fit->site[1], fit->site[2]}).second) {
          fits.push_back(*fit);
        }
      }
    }
  }
  return fits;
}

}  // namespace

Features plain_sift(const cv::Mat& image, const Options& options) {
  const int zoom = options.double_image ? 2 : 1;
  const float origin = options.double_image ? -0.25F : 0;
  cv::Mat1f base(image);
  cv::resize(base, base, {}, zoom, zoom, cv::INTER_LINEAR);
  base = blurred(base, 0.5 * zoom, options.sigma);

  Features features;
  for (int index = 1 - zoom; std::min(base.cols, base.rows) > 2 * kBorder; ++index) {
    const Octave octave = build_octave(base, options);
    const float step = std::ldexp(1.0F, index);
    for (const auto& [site, offset, response] : fit_extrema(octave, options)) {
      const cv::Vec3f place = cv::Vec3f(site) + offset;
      const auto sigma = static_cast<float>(blur_at(options, place[2]));
      for (const float angle :
           options.upright ? std::vector<float>{0}
                           : dominant_angles(octave.blurs[site[2]], {site[0], site[1]}, sigma)) {
        features.keypoints.push_back({origin + place[0] * step, origin + place[1] * step,
                                      2 * sigma * step, angle, response,
                                      site[2] << 8 | (index & 0xFF)});
      }
    }
    cv::resize(octave.blurs[options.layers], base, base.size() / 2, 0, 0, cv::INTER_NEAREST);
  }
  features.descriptors = demo::opencv_describe(image, features.keypoints, options);
  return features;
}

}  // namespace cudasift::test
