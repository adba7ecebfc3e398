#include <cudasift/collection.hpp>

#include <algorithm>
#include <numeric>

namespace cudasift {

std::vector<std::vector<int>> Overlaps::groups() const {
  std::vector<int> parents(images.size());
  std::ranges::iota(parents, 0);
  const auto root = [&](int image) {
    while (parents[image] != image) image = parents[image] = parents[parents[image]];
    return image;
  };
  for (const Pair& pair : pairs) {
    const auto [first, second] = std::ranges::minmax({root(pair.a), root(pair.b)});
    parents[second] = first;
  }
  std::vector<std::vector<int>> groups(images.size());
  for (int image = 0; image < std::ssize(images); ++image) groups[root(image)].push_back(image);
  std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
  std::ranges::stable_sort(groups, std::greater(), &std::vector<int>::size);
  return groups;
}

}  // namespace cudasift
