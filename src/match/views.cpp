#include <cudasift/matcher.hpp>

#include <algorithm>

#include "base/require.hpp"
#include "match/searcher.hpp"
#include "runtime/headed_buffer.hpp"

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
      memory(features.memory),
      status(features.counts != nullptr ? &features.counts->status : nullptr) {}

DeviceMatches::DeviceMatches(int capacity, Device device, Memory memory)
    : capacity_(checked_rows(capacity, "a list of matches")),
      buffer_(make_headed_buffer<match::ListHeader>(capacity * sizeof(Match), device, memory)) {}

MatchesView DeviceMatches::view() const noexcept {
  if (buffer_.data() == nullptr) return {};
  auto* header = buffer_.as<match::ListHeader>();
  return {reinterpret_cast<Match*>(buffer_.as<std::byte>() + kHeaderBytes), &header->count,
          capacity_, buffer_.memory(), &header->status};
}

std::vector<Match> DeviceMatches::download(Stream stream) const {
  match::ListHeader header;
  buffer_.read(&header, sizeof header, 0, stream);
  require_no_overflow(header.status);
  std::vector<Match> matches(std::clamp(header.count, 0, capacity_));
  buffer_.read(matches.data(), matches.size() * sizeof(Match), kHeaderBytes, stream);
  return matches;
}

void DeviceMatches::upload(const std::vector<Match>& matches, Stream stream) {
  require(matches.size() <= static_cast<std::size_t>(capacity_), "matches has ", matches.size(),
          " rows; the capacity is ", capacity_);
  const match::ListHeader header{static_cast<std::int32_t>(matches.size())};
  buffer_.write(&header, sizeof header, 0, stream);
  buffer_.write(matches.data(), matches.size() * sizeof(Match), kHeaderBytes, stream);
}

}  // namespace cudasift
