#pragma once

// The sub-pixel fit of an extremum of the difference of Gaussians (Lowe 2004, section 4).

#include <climits>

#include <cudasift/features.hpp>
#include <cudasift/image.hpp>

#include "extract/sift/grey.hpp"
#include "extract/sift/site.hpp"

namespace cudasift::sift {

inline constexpr int kMaxFitSteps = 5;
/// How far a fit may move from its candidate, in the octave's pixels.
inline constexpr int kMaxFitTravel = 32;
/// How far from its site a cube may read, in the octave's pixels.
inline constexpr int kCubeReach = 15;

/// The differences of Gaussians around a site, as [layer][y][x].
struct Cube {
  float at[3][3][3];

  /// `pixel(level, y, x)` gives the 4 x 3 x 3 pixels of the levels around the site.
  template <class Pixel>
  CUDASIFT_HD explicit Cube(Pixel pixel) {
    for (int i = 0; i < 27; ++i) {
      const int layer = i / 9;
      const int y = i / 3 % 3;
      at[layer][y][i % 3] = pixel(layer + 1, y, i % 3) - pixel(layer, y, i % 3);
    }
  }

  /// For a pyramid that stores all of its levels.
  static Cube read(const Plan& plan, float* pyramid, const Site& site) {
    const Plane first = plan.level(pyramid, site.octave, site.layer - 1);
    const std::ptrdiff_t stride = plan.octaves[site.octave].level_stride;
    return Cube([&](int level, int y, int x) {
      return first.row(site.y - 1 + y)[level * stride + site.x - 1 + x];
    });
  }

  CUDASIFT_HD float centre() const { return at[1][1][1]; }

  /// Ties count, as in OpenCV.
  CUDASIFT_HD bool is_extremum(float threshold) const {
    float high = centre();
    float low = centre();
    for (const auto& layer : at) {
      for (const auto& row : layer) {
        for (const float value : row) {
          high = greater(high, value);
          low = lesser(low, value);
        }
      }
    }
    return std::fabs(centre()) > threshold && centre() == (centre() > 0 ? high : low);
  }
};

/// The stationary point of the quadratic through a cube.
struct Fit {
  float x = 0;  ///< Offsets from the cube's centre.
  float y = 0;
  float layer = 0;
  float value;  ///< The quadratic's value there, with white as 1.
  float trace;  ///< The trace and the determinant of the Hessian in x and y.
  float determinant;

  CUDASIFT_HD explicit Fit(const Cube& cube) {
    const auto& d = cube.at;
    const float twice = 2 * cube.centre();
    const float gx = 0.5F * (d[1][1][2] - d[1][1][0]);
    const float gy = 0.5F * (d[1][2][1] - d[1][0][1]);
    const float gs = 0.5F * (d[2][1][1] - d[0][1][1]);
    const float xx = d[1][1][2] + d[1][1][0] - twice;
    const float yy = d[1][2][1] + d[1][0][1] - twice;
    const float ss = d[2][1][1] + d[0][1][1] - twice;
    const float xy = 0.25F * (d[1][2][2] - d[1][2][0] - d[1][0][2] + d[1][0][0]);
    const float xs = 0.25F * (d[2][1][2] - d[2][1][0] - d[0][1][2] + d[0][1][0]);
    const float ys = 0.25F * (d[2][2][1] - d[2][0][1] - d[0][2][1] + d[0][0][1]);

    // offset = -H^-1 g, by the cofactors of the symmetric H. A singular H leaves it at zero.
    const float cxx = yy * ss - ys * ys;
    const float cyy = xx * ss - xs * xs;
    const float css = xx * yy - xy * xy;
    const float cxy = xs * ys - xy * ss;
    const float cxs = xy * ys - xs * yy;
    const float cys = xy * xs - xx * ys;
    const float volume = xx * cxx + xy * cxy + xs * cxs;
    if (volume != 0) {
      const float scale = -1 / volume;
      x = scale * (cxx * gx + cxy * gy + cxs * gs);
      y = scale * (cxy * gx + cyy * gy + cys * gs);
      layer = scale * (cxs * gx + cys * gy + css * gs);
    }
    value = (cube.centre() + 0.5F * (gx * x + gy * y + gs * layer)) * (1 / kWhite);
    trace = xx + yy;
    determinant = css;
  }

  /// Whether every offset is below `bound`; false for NaN.
  CUDASIFT_HD bool is_within(float bound) const {
    return std::fabs(x) < bound && std::fabs(y) < bound && std::fabs(layer) < bound;
  }

  /// Whether it has the contrast asked for, and is no edge.
  CUDASIFT_HD bool is_distinct(const Options& options) const {
    const float ratio = options.edge_threshold;
    return std::fabs(value) * static_cast<float>(options.layers) >= options.contrast_threshold &&
           determinant > 0 && trace * trace * ratio < (ratio + 1) * (ratio + 1) * determinant;
  }
};

/// Whether an extremum may lie here.
CUDASIFT_HD bool is_searched(const Plan& plan, const Site& site) {
  const Octave& octave = plan.octaves[site.octave];
  return site.layer >= 1 && site.layer <= plan.options.layers && site.x >= kBorder &&
         site.x < octave.width - kBorder && site.y >= kBorder && site.y < octave.height - kBorder;
}

/// A settled fit. The keypoint has no angle yet.
struct Extremum {
  Keypoint keypoint;
  int x;  ///< The pixel of the site that it settled on.
  int y;
};

/// An extremum is a function of the site that its fit settled on, so equal sites are duplicates.
CUDASIFT_HD Extremum make_extremum(const Plan& plan, const Site& site, const Fit& fit) {
  const float pixel = plan.pixel_size(site.octave);
  const float layer = static_cast<float>(site.layer) + fit.layer;
  Keypoint keypoint;
  keypoint.x = (static_cast<float>(site.x) + fit.x) * pixel + plan.origin();
  keypoint.y = (static_cast<float>(site.y) + fit.y) * pixel + plan.origin();
  keypoint.size = 2 * plan.options.sigma * pixel *  //
                  std::exp2(layer / static_cast<float>(plan.options.layers));
  keypoint.response = std::fabs(fit.value);
  keypoint.octave = ((site.octave + plan.first_octave()) & 0xFF) | site.layer << 8 |
                    round_to_int((fit.layer + 0.5F) * 255) << 16;
  return {keypoint, site.x, site.y};
}

/// Reads the mask at the pixel nearest the keypoint. Its pitch must be filled in.
CUDASIFT_HD bool is_unmasked(const MaskView& mask, const Keypoint& keypoint) {
  const auto x = static_cast<std::size_t>(std::floor(keypoint.x + 0.5F));
  const auto y = static_cast<std::size_t>(std::floor(keypoint.y + 0.5F));
  return mask.data == nullptr || mask.data[y * mask.pitch + x] != 0;
}

/// Takes a candidate to where its fit settles, one cube at a time.
class FitWalk {
 public:
  /// With nowhere to go.
  FitWalk() = default;
  CUDASIFT_HD FitWalk(const Plan& plan, const Site& candidate)
      : site_(candidate),
        start_x_(candidate.x),
        start_y_(candidate.y),
        is_moving_(plan.owned.widened(kMaxFitTravel, INT_MAX).contains(candidate.y) &&
                   is_searched(plan, candidate)) {}

  CUDASIFT_HD const Site& site() const { return site_; }
  CUDASIFT_HD bool is_moving() const { return is_moving_; }

  /// Takes the cube at `site()`. Returns true if the walk has ended there, on a feature.
  CUDASIFT_HD bool step(const Plan& plan, const MaskView& mask, const Cube& cube) {
    is_moving_ = false;
    if (++steps_ == 1 && !cube.is_extremum(plan.candidate_threshold)) return false;
    const Fit fit(cube);
    if (fit.is_within(0.5F)) {
      return fit.is_distinct(plan.options) && plan.owned.contains(site_.y) &&
             is_unmasked(mask, make_extremum(plan, site_, fit).keypoint);
    }
    if (steps_ == kMaxFitSteps || !fit.is_within(2 * kMaxFitTravel + 1)) return false;
    const int dx = round_to_int(fit.x);
    const int dy = round_to_int(fit.y);
    const int dl = round_to_int(fit.layer);
    // Most walks that do not settle at once go to and fro between two sites, and never would.
    const int move = (dl * 256 + dy) * 256 + dx;
    if (move == -last_move_) return false;
    last_move_ = move;
    site_.x += dx;
    site_.y += dy;
    site_.layer += dl;
    const int travel = greater(std::abs(site_.x - start_x_), std::abs(site_.y - start_y_));
    is_moving_ = travel <= kMaxFitTravel && is_searched(plan, site_);
    return false;
  }

 private:
  Site site_{};
  int start_x_ = 0;
  int start_y_ = 0;
  int steps_ = 0;
  int last_move_ = 0;  // Its three parts as the digits of one number.
  bool is_moving_ = false;
};

}  // namespace cudasift::sift
