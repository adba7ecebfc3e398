#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "extract/sift/plan.hpp"

namespace cudasift {

/// The images of a batch that are in the workspace at once, by their places in the batch.
struct Load {
  std::vector<std::size_t> images;
  std::size_t bytes = 0;
};

/// Packs a batch into loads of at most `limit` bytes, or of one image. The largest come first, so
/// images of one size are neighbours.
std::vector<Load> pack_batch(const std::vector<const sift::Plan*>& plans, std::size_t limit,
                             const std::function<std::size_t(const sift::Plan&)>& measure);

}  // namespace cudasift
