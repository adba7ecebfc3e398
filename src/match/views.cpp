#include <cudasift/matcher.hpp>

#include <algorithm>

#include "core/headed_buffer.hpp"
#include "core/require.hpp"
#include "core/runner.hpp"

namespace cudasift {

DescriptorsView::DescriptorsView(const std::vector<Descriptor>& descriptors)
    : data(descriptors.data()), rows(static_cast<int>(descriptors.size())) {}

DescriptorsView::DescriptorsView(const Features& features) : DescriptorsView(features.descriptors) {
  require(features.descriptors.size() == features.size(), "features has ", features.size(),
          " keypoints and ", features.descriptors.size(), " descriptors");
}

DescriptorsView::DescriptorsView(const FeaturesView& features)
    : data(features.descriptors),
      rows(features.capacity),
      count(features.counts != nullptr ? &features.counts->count : nullptr),
      memory(features.memory) {}

DeviceMatches::DeviceMatches(int capacity, Device device, Memory memory)
    : capacity_(checked_rows(capacity, "a list of matches")),
      buffer_(make_headed_buffer<std::int32_t>(capacity * sizeof(Match), device, memory)) {}

MatchesView DeviceMatches::view() const noexcept {
  if (buffer_.data() == nullptr) return {};
  return {reinterpret_cast<Match*>(buffer_.as<std::byte>() + kHeaderBytes),
          buffer_.as<std::int32_t>(), capacity_, buffer_.memory()};
}

std::vector<Match> DeviceMatches::download(Stream stream) const {
  std::int32_t count = 0;
  buffer_.read(&count, sizeof count, 0, stream);
  std::vector<Match> matches(std::clamp(count, 0, capacity_));
  buffer_.read(matches.data(), matches.size() * sizeof(Match), kHeaderBytes, stream);
  return matches;
}

void DeviceMatches::upload(const std::vector<Match>& matches, Stream stream) {
  require(matches.size() <= static_cast<std::size_t>(capacity_), "matches has ", matches.size(),
          " rows; the capacity is ", capacity_);
  const auto count = static_cast<std::int32_t>(matches.size());
  buffer_.write(&count, sizeof count, 0, stream);
  buffer_.write(matches.data(), matches.size() * sizeof(Match), kHeaderBytes, stream);
}

}  // namespace cudasift
