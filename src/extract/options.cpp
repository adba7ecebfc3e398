#include <cudasift/options.hpp>

#include <cmath>

#include "base/require.hpp"
#include "extract/sift/filters.hpp"

namespace cudasift {

void Options::validate() const {
  // A tile of the widest filter must fit 64 KiB of shared memory.
  constexpr float kMaxLevelSigma = 16;
  constexpr float kMinSigma = 0.5F;

  require(layers >= 1 && layers <= sift::kMaxLayers, "layers is ", layers, "; it must be 1 to ",
          sift::kMaxLayers);
  require(contrast_threshold >= 0 && contrast_threshold <= 1, "contrast_threshold is ",
          contrast_threshold, "; it must be 0 to 1");
  require(edge_threshold > 0 && std::isfinite(edge_threshold), "edge_threshold is ", edge_threshold,
          "; it must be finite and above 0");
  const float max_sigma = kMaxLevelSigma / sift::last_level_ratio(layers);
  require(sigma >= kMinSigma && sigma <= max_sigma, "sigma is ", sigma, "; with ", layers,
          " layers it must be ", kMinSigma, " to ", max_sigma);
  require(max_features >= 0, "max_features is ", max_features, "; it must be 0 or more");
  require(keep == Keep::strongest || keep == Keep::largest, "keep is ", static_cast<int>(keep),
          "; it must be strongest or largest");
  require(!(upright && tilts), "upright and tilts are both set; a tilted view has no upright");
  require(!(one_per_pixel && tilts),
          "one_per_pixel and tilts are both set; tilts work by describing one spot many times");
}

}  // namespace cudasift
