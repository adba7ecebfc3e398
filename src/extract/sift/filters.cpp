#include "extract/sift/filters.hpp"

#include <algorithm>

#include "extract/sift/blurs.hpp"

namespace cudasift::sift {
namespace {

// The lost weight goes to the outermost tap, whose pixel is most like those that were cut.
Blur trim(const Blur& blur, double most_lost) {
  int cut = 0;
  double tail = 0;
  while (tail + blur[cut] < most_lost) tail += blur[cut++];
  Blur trimmed(blur.begin() + cut, blur.end() - cut);
  trimmed.front() += tail;
  trimmed.back() += tail;
  return trimmed;
}

// The first `levels` of the chain that starts with `to_first`, with their tails cut.
std::vector<Blur> trimmed_blurs(const Blur& to_first, const Options& options, int levels) {
  std::vector<Blur> blurs = level_blurs(to_first, options);
  blurs.resize(levels);
  for (Blur& blur : blurs) blur = trim(blur, tolerance(options.layers));
  return blurs;
}

Filter append_plain(const Blur& blur, std::vector<float>& weights) {
  const int lead = round_up(radius(blur), 2);
  const Filter filter{lead, round_up(lead + radius(blur) + 1, kTapStep),
                      static_cast<int>(weights.size())};
  weights.resize(filter.offset + filter.taps);
  std::ranges::copy(blur, weights.begin() + filter.offset + lead - radius(blur));
  return filter;
}

// Doubled pixel 2i is 3/4 of source pixel i and 1/4 of i - 1; pixel 2i + 1 takes i + 1 instead.
Filter append_doubling(const Blur& blur, std::vector<float>& weights) {
  const int lead = round_up((radius(blur) + 3) / 2, 2);
  const Filter filter{lead, 2 * lead, static_cast<int>(weights.size())};
  std::vector<double> even_phase(filter.taps);
  int doubled = 2 * lead - radius(blur);
  for (const double weight : blur) {
    even_phase[doubled / 2] += 0.75 * weight;
    even_phase[doubled / 2 + (doubled % 2 == 0 ? -1 : 1)] += 0.25 * weight;
    ++doubled;
  }
  weights.insert(weights.end(), even_phase.begin(), even_phase.end());
  weights.insert(weights.end(), even_phase.rbegin(), even_phase.rend());
  return filter;
}

FilterSet append_set(const std::vector<Blur>& blurs, bool doubling, std::vector<float>& weights) {
  FilterSet set{};
  set.doubling = doubling;
  for (std::size_t level = 0; level < blurs.size(); ++level) {
    const Filter filter = (doubling ? append_doubling : append_plain)(blurs[level], weights);
    set.levels[level] = filter;
    set.lead = std::max(set.lead, filter.lead);
    set.trail = std::max(set.trail, filter.taps - filter.lead);
    set.radius = std::max(set.radius, radius(blurs[level]));
  }
  return set;
}

}  // namespace

FilterBank::FilterBank(const Options& options, int levels) {
  const std::vector<Blur> first = trimmed_blurs(first_blur(options), options, levels);
  sets[kDoubling] = append_set(first, true, weights);
  sets[kFirst] = append_set(first, false, weights);
  sets[kLater] = append_set(trimmed_blurs({1}, options, levels), false, weights);
}

}  // namespace cudasift::sift
