#include <cudasift/matcher.hpp>

#include <algorithm>

#include "base/require.hpp"
#include "match/searcher.hpp"
#include "runtime/headed_buffer.hpp"

namespace cudasift {
namespace {

void require_room(const std::vector<Match>& matches, int capacity) {
  require(matches.size() <= static_cast<std::size_t>(capacity), "matches has ", matches.size(),
          " rows; the capacity is ", capacity);
}

}  // namespace

DescriptorsView::DescriptorsView(const std::vector<Descriptor>& descriptors)
    : data(descriptors.data()), rows(static_cast<int>(descriptors.size())) {}

DescriptorsView::DescriptorsView(const Features& features) : DescriptorsView(features.descriptors) {
  require(features.descriptors.size() == features.size(), "features has ", features.size(),
          " keypoints and ", features.descriptors.size(), " descriptors");
  recipe = features.recipe;
  points = features;
}

DescriptorsView::DescriptorsView(const FeaturesView& features)
    : data(features.descriptors),
      rows(features.capacity),
      count(features.counts != nullptr ? &features.counts->count : nullptr),
      memory(features.memory),
      status(features.counts != nullptr ? &features.counts->status : nullptr),
      recipe(features.recipe != nullptr ? *features.recipe : Recipe{}),
      points(features) {}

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
  require_room(matches, capacity_);
  const match::ListHeader header{static_cast<std::int32_t>(matches.size())};
  buffer_.write(&header, sizeof header, 0, stream);
  buffer_.write(matches.data(), matches.size() * sizeof(Match), kHeaderBytes, stream);
}

MatchesView MatchListsView::operator[](int list) const {
  require(list >= 0 && list < size, "list is ", list, "; there are ", size);
  require(counts != nullptr, "counts is null");
  return match::nth_list({matches, &counts->count, capacity, memory, &counts->status}, list);
}

DeviceMatchLists::DeviceMatchLists(int size, int capacity, Device device, Memory memory)
    : size_(checked_rows(size, "a list of pairs")),
      capacity_(checked_rows(capacity, "a list of matches")),
      buffer_(
          make_zero_headed_buffer(offset_of(0), offset_of(size) - offset_of(0), device, memory)) {}

std::size_t DeviceMatchLists::offset_of(int list) const noexcept {
  return round_up(size_ * sizeof(FeatureCounts), kAlignment) + sizeof(Match) * capacity_ * list;
}

MatchListsView DeviceMatchLists::view() const noexcept {
  if (buffer_.data() == nullptr) return {};
  return {reinterpret_cast<Match*>(buffer_.as<std::byte>() + offset_of(0)),
          buffer_.as<FeatureCounts>(), capacity_, size_, buffer_.memory()};
}

std::vector<std::vector<Match>> DeviceMatchLists::download(Stream stream) const {
  std::vector<FeatureCounts> counts(size_);
  buffer_.read(counts.data(), size_ * sizeof(FeatureCounts), 0, stream);
  std::vector<std::vector<Match>> lists(size_);
  for (int i = 0; i < size_; ++i) {
    require_no_overflow(counts[i].status);
    if (counts[i].count <= 0) continue;
    lists[i].resize(std::min(counts[i].count, capacity_));
    buffer_.read(lists[i].data(), lists[i].size() * sizeof(Match), offset_of(i), stream);
  }
  return lists;
}

void DeviceMatchLists::upload(int list, const std::vector<Match>& matches, Stream stream) {
  require_room(matches, view()[list].capacity);
  const FeatureCounts counts{static_cast<std::int32_t>(matches.size())};
  buffer_.write(&counts, sizeof counts, list * sizeof counts, stream);
  buffer_.write(matches.data(), matches.size() * sizeof(Match), offset_of(list), stream);
}

}  // namespace cudasift
