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

/// The differences of Gaussians around a site, as [layer][y][x].
struct Cube {
  float at[3][3][3];

  CUDASIFT_HD Cube(const Plan& plan, float* pyramid, const Site& site) {
    const Octave& octave = plan.octaves[site.octave];
    const float* corner = plan.level(pyramid, site.octave, site.layer - 1).row(site.y - 1) +  //
                          (site.x - 1);
    float levels[4][9];
    for (int level = 0; level < 4; ++level) {
      for (int i = 0; i < 9; ++i) {
        levels[level][i] = (corner + level * octave.level_stride + i / 3 * octave.pitch)[i % 3];
      }
    }
    for (int layer = 0; layer < 3; ++layer) {
      for (int i = 0; i < 9; ++i) at[layer][i / 3][i % 3] = levels[layer + 1][i] - levels[layer][i];
    }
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

/// Tests a candidate exactly and moves `site` to where its fit settles. False if it is no feature.
CUDASIFT_HD bool settle(const Plan& plan, float* pyramid, const MaskView& mask, Site& site) {
  const Site start = site;
  if (!plan.owned.widened(kMaxFitTravel, INT_MAX).contains(start.y)) return false;
  if (!is_searched(plan, site)) return false;
  const Cube cube(plan, pyramid, site);
  if (!cube.is_extremum(plan.candidate_threshold)) return false;
  Fit fit(cube);
  for (int step = 1; !fit.is_within(0.5F); ++step) {
    if (step == kMaxFitSteps || !fit.is_within(2 * kMaxFitTravel + 1)) return false;
    site.x += round_to_int(fit.x);
    site.y += round_to_int(fit.y);
    site.layer += round_to_int(fit.layer);
    const int travel = greater(std::abs(site.x - start.x), std::abs(site.y - start.y));
    if (travel > kMaxFitTravel || !is_searched(plan, site)) return false;
    fit = Fit(Cube(plan, pyramid, site));
  }
  return fit.is_distinct(plan.options) && plan.owned.contains(site.y) &&
         is_unmasked(mask, make_extremum(plan, site, fit).keypoint);
}

}  // namespace cudasift::sift
