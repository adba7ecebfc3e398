#include "extract/batch.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace cudasift {

std::vector<Load> pack_batch(const std::vector<const sift::Plan*>& plans, std::size_t limit,
                             const std::function<std::size_t(const sift::Plan&)>& measure) {
  std::vector<std::size_t> order(plans.size());
  std::ranges::iota(order, 0);
  const auto rank = [&](std::size_t index) {
    const sift::Plan& plan = *plans[index];
    return std::tuple(-plan.tile_count, plan.width, plan.height, index);
  };
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });

  std::vector<Load> loads;
  for (const std::size_t index : order) {
    const std::size_t bytes = measure(*plans[index]);
    if (loads.empty() || loads.back().bytes + bytes > limit) loads.emplace_back();
    loads.back().images.push_back(index);
    loads.back().bytes += bytes;
  }
  return loads;
}

}  // namespace cudasift
