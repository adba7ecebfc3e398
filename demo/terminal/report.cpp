#include "terminal/report.hpp"

#include <cstdio>
#include <print>
#include <ranges>

namespace cudasift::demo {

void report_error(std::string_view message) {
  std::fprintf(stderr, "cudasift: %.*s\n", static_cast<int>(message.size()), message.data());
}

std::string device_label(Device device) {
  std::string details = device_info(device).name;
  if (!device.is_cuda()) {
    const char* unit = device.threads() == 1 ? " thread, " : " threads, ";
    details = std::to_string(device.threads()) + unit + details;
  }
  return device.to_string() + " (" + details + ")";
}

void print_groups(const Overlaps& overlaps, bool in_full) {
  constexpr std::size_t kFewNames = 10;
  const auto print_names = [&](const std::vector<int>& images) {
    const std::size_t shown = in_full ? images.size() : std::min(images.size(), kFewNames);
    for (const int image : images | std::views::take(shown))
      std::println("  {}", overlaps.images[image]);
    if (shown < images.size()) std::println("  and {} more", images.size() - shown);
  };
  std::size_t inliers = 0;
  for (const Overlaps::Pair& pair : overlaps.pairs) inliers += pair.inliers;
  std::println("{} verified pairs with {} inliers", overlaps.pairs.size(), inliers);

  std::vector<int> unconnected;
  for (const std::vector<int>& group : overlaps.groups()) {
    if (group.size() == 1) {
      unconnected.push_back(group[0]);
      continue;
    }
    std::println("A group of {} images, from {} on", group.size(), overlaps.images[group[0]]);
    if (in_full) print_names(group);
  }
  if (unconnected.empty()) return;
  std::println("{} image(s) connected to nothing:", unconnected.size());
  print_names(unconnected);
}

}  // namespace cudasift::demo
