#include "extract/cuda/filter_tables.hpp"

#include <cuda_fp16.h>

#include <algorithm>

namespace cudasift::gpu {
namespace {

// Blocks that only touch the band read this far past a filter's ends.
constexpr int kPadding = 2 * kBlock - 2;

// Appends each filter's entries for the distances `first`, `first` + 2 and so on.
void append_run(const sift::FilterBank& bank, const sift::FilterSet& set, int levels, int first,
                std::vector<TableEntry>& entries) {
  const auto at = [](const std::vector<std::uint16_t>& taps, int tap) -> std::uint16_t {
    return tap >= 0 && tap < static_cast<int>(taps.size()) ? taps[tap] : 0;
  };
  entries.resize(entries.size() + kPadding);
  for (int level = 0; level < levels; ++level) {
    const sift::Filter& filter = set.levels[level];
    const float* weights = &bank.weights[filter.offset];
    const Halves even = split(weights, filter.taps);
    const Halves odd = set.doubling ? split(weights + filter.taps, filter.taps) : even;
    for (int d = first; d <= first + 2 * filter.lead + kPadding; d += 2) {
      for (const int part : {0, 1}) {
        entries.push_back({{{at(even[part], d), at(even[part], d + 1)},
                            {at(odd[part], d - 1), at(odd[part], d)}}});
      }
    }
  }
}

// The band starts `skew` inputs before the filter's first tap, and `entry` is that tap's entry.
Band make_band(const sift::FilterSet& set, int lead, int entry, int skew, int output_blocks) {
  const int inputs = skew + output_blocks * block_step(set.doubling) + 2 * lead;
  return {static_cast<std::int16_t>(set.lead - lead - skew),
          static_cast<std::int16_t>(ceil_div(inputs, kBlock)),
          static_cast<std::int16_t>(entry - skew)};
}

// Fills in each level's bands, and widens the set's lead and trail until they cover whole blocks.
void lay_out_bands(sift::FilterSet& set, int levels, FilterTable& table) {
  set.lead = round_up(set.lead, kMatrixSide);
  set.trail = 0;
  const int step = block_step(set.doubling);
  int entry = kPadding;
  for (int level = 0; level < levels; ++level) {
    const int lead = set.levels[level].lead;
    LevelBands& bands = table.levels[level];
    bands.across = make_band(set, lead, entry, (set.lead - lead) % kMatrixSide, kBlocksPerTile);
    const int end = bands.across.first + bands.across.blocks * kBlock;
    set.trail += std::max(end - set.inputs(sift::kTileSide), 0);
    // Rows need no alignment, but the last strip's blocks must not reach past the input.
    const int overhang = round_up(step + 2 * lead, kBlock) - step - lead - set.trail;
    bands.down = make_band(set, lead, entry, std::clamp(overhang, 0, set.lead - lead), 1);
    set.trail += std::max(overhang - (set.lead - lead), 0);
    bands.least_entry = static_cast<std::int16_t>(entry - (kBlock - 1));
    bands.entry_count = static_cast<std::int16_t>(kBlock - 1 + step + 2 * lead);
    entry += 2 * lead + kPadding + 2;
  }
  set.trail = round_up(set.trail, kMatrixSide);
}

}  // namespace

// Each weight's rounding error is carried over to the next weight, so that their sum stays 1.
Halves split(const float* weights, int taps) {
  Halves halves;
  double rest = 0;
  for (int tap = 0; tap < taps; ++tap) {
    rest = weights[tap] == 0 ? 0 : rest + weights[tap];
    for (std::vector<std::uint16_t>& part : halves) {
      const __half half = __float2half(static_cast<float>(rest));
      rest -= __half2float(half);
      part.push_back(__half_raw(half).x);
    }
  }
  return halves;
}

FilterTables::FilterTables(const Options& options, int levels) {
  const sift::FilterBank bank(options, levels);
  filters.levels = levels;
  filters.sets = bank.sets;
  for (int kind = 0; kind < sift::kFilterKinds; ++kind) {
    sift::FilterSet& set = filters.sets[kind];
    FilterTable& table = filters.tables[kind];
    table.first = static_cast<int>(entries.size());
    append_run(bank, set, levels, 0, entries);
    if (set.doubling) {
      entries.emplace_back();  // Puts the two runs' high halves in different banks.
      table.odd_run = static_cast<int>(entries.size()) - table.first + 2;
      append_run(bank, set, levels, -1, entries);
      entries.emplace_back();
    }
    table.size = static_cast<int>(entries.size()) - table.first;
    lay_out_bands(set, levels, table);
  }
}

}  // namespace cudasift::gpu
