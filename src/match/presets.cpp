#include <cudasift/presets.hpp>

#include <algorithm>
#include <array>
#include <format>
#include <ranges>

#include "base/require.hpp"

namespace cudasift {
namespace {

struct Named {
  std::string_view name;
  Preset preset;
};

constexpr std::array kPresets{
    Named{"opencv", {}},
    // A distance of 351 is an angle of 0.7 between descriptors.
    Named{"colmap",
          {{.contrast_threshold = 0.02F,
            .max_features = 13'000,
            .keep = Keep::largest,
            .root_sift = true},
           {.max_distance = 351, .symmetric = true}}},
    // The cap does the contrast threshold's work, so a dim picture gets its share of features too.
    // Shapes can use the long blobs that the default edge threshold drops.
    Named{"quality",
          {{.contrast_threshold = 0.005F,
            .edge_threshold = 25,
            .max_features = 7'000,
            .root_sift = true,
            .pooling = true,
            .affine_shapes = true},
           {}}},
    Named{"steep", {{.root_sift = true, .pooling = true, .tilts = true}, {}}},
};

}  // namespace

Preset preset(std::string_view name) {
  const auto* found = std::ranges::find(kPresets, name, &Named::name);
  require(found != kPresets.end(), "preset is '", name, "'; it must be one of ",
          std::format("{:n:s}", preset_names()));
  return found->preset;
}

std::vector<std::string> preset_names() {
  const auto names = kPresets | std::views::transform(&Named::name);
  return {names.begin(), names.end()};
}

}  // namespace cudasift
