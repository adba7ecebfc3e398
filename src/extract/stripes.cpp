#include "extract/stripes.hpp"

#include <algorithm>

#include "base/arena.hpp"
#include "extract/sift/extremum.hpp"
#include "extract/sift/pooling.hpp"

namespace cudasift {
namespace {

using sift::kTileSide;
using sift::Plan;

// How far from a keypoint of this size its descriptor reads, in the octave's pixels.
int descriptor_reach(const Plan& plan, int octave, float size) {
  const float cell =
      sift::kCellPerSize * size * sift::most_growth(plan.options) / plan.pixel_size(octave);
  const auto height = static_cast<float>(plan.octaves[octave].height);
  return static_cast<int>(
             clamp(std::numbers::sqrt2_v<float> * sift::kReachInCells * cell, 0.F, height)) +
         4;
}

int margin_for(const Plan& plan, int octave, std::span<const Keypoint> given) {
  const auto layers = static_cast<float>(plan.options.layers);
  const float largest =
      2 * plan.options.sigma * std::exp2(1 + 0.5F / layers) * plan.pixel_size(octave);
  // A fit that ends in the stripe may start outside it, and travel further out before it returns.
  int margin =
      std::max(2 * sift::kMaxFitTravel + sift::kCubeReach, descriptor_reach(plan, octave, largest));
  for (const Keypoint& keypoint : given) {
    if (sift::level_of(plan, keypoint).octave == octave) {
      margin = std::max(margin, descriptor_reach(plan, octave, keypoint.size));
    }
  }
  return round_up(margin, kTileSide);
}

Round stripes_of(const Plan& whole, int octave, int rows, int margin) {
  Round round;
  for (int top = 0; top < whole.octaves[octave].height; top += rows) {
    round.push_back(whole.stripe(octave, {top, top + rows}, margin));
  }
  return round;
}

std::size_t largest_bytes(const Round& round, const Measure& measure) {
  std::size_t bytes = 0;
  for (const Plan& part : round) bytes = std::max(bytes, measure(part));
  return bytes;
}

// The fewest stripes that fit, made as equal as tiles allow.
Round fewest_stripes(const Plan& whole, int octave, int margin, std::size_t limit,
                     const Measure& measure) {
  const int all_tiles = ceil_div(whole.octaves[octave].height, kTileSide);
  int fitting = 1;
  for (int too_many = all_tiles + 1; too_many - fitting > 1;) {
    const int tiles = (fitting + too_many) / 2;
    const Round round = stripes_of(whole, octave, tiles * kTileSide, margin);
    (largest_bytes(round, measure) <= limit ? fitting : too_many) = tiles;
  }
  const int tiles = ceil_div(all_tiles, ceil_div(all_tiles, fitting));
  return stripes_of(whole, octave, tiles * kTileSide, margin);
}

// A round reads one base while it writes the next, so two places take turns. The first two bases
// are the largest.
struct Bases {
  Bases(const Plan& whole, void* memory) {
    Arena arena(memory);
    for (int octave = 1; octave <= 2 && octave < whole.octave_count; ++octave) {
      const sift::Octave& shape = whole.octaves[octave];
      places[octave % 2] = arena.take<float>(std::size_t{1} * shape.width * shape.height);
    }
    bytes = arena.used();
  }

  float* places[2] = {};
  std::size_t bytes;
};

}  // namespace

Division divide(const Plan& whole, std::size_t limit, const Measure& measure,
                std::span<const Keypoint> given) {
  Division division;
  for (int octave = 0; octave < whole.octave_count;) {
    Round round{whole.from(octave)};
    if (measure(round.front()) > limit) {
      round = fewest_stripes(whole, octave, margin_for(whole, octave, given), limit, measure);
    }
    octave = round.front().built.end;
    division.part_bytes = std::max(division.part_bytes, largest_bytes(round, measure));
    division.rounds.push_back(std::move(round));
  }
  return division;
}

bool describes(const Plan& part, const Keypoint& keypoint) {
  const int octave = sift::level_of(part, keypoint).octave;
  const float row = (keypoint.y - part.origin()) / part.pixel_size(octave);
  const auto last_row = static_cast<float>(part.octaves[octave].height - 1);
  return part.built.contains(octave) &&
         part.owned.contains(static_cast<int>(clamp(row, 0.F, last_row)));
}

std::size_t base_bytes(const Plan& whole) { return Bases(whole, nullptr).bytes; }

Job part_job(const Job& whole, const Plan& part, void* bases, Memory memory) {
  const Bases layout(whole.plan, bases);
  Job job = whole;
  job.plan = part;
  if (const int octave = part.built.begin; octave > 0) {
    const sift::Octave& shape = part.octaves[octave];
    job.image = {layout.places[octave % 2],
                 shape.width,
                 shape.height,
                 shape.width * sizeof(float),
                 Depth::f32,
                 Channels::grey,
                 sift::kWhite,
                 memory};
  }
  if (part.built.end < part.octave_count) job.next_base = layout.places[part.built.end % 2];
  return job;
}

}  // namespace cudasift
