#include "extract/cpu/pyramid.hpp"

#include <algorithm>
#include <cstring>

#include "base/arena.hpp"

namespace cudasift::cpu {
namespace {

using sift::Filter;

constexpr int kWidth = TileBuilder::kWidth;
constexpr int kHeight = TileBuilder::kHeight;
constexpr std::ptrdiff_t kLevelFloats = std::ptrdiff_t{kWidth} * kHeight;
// A whole vector of rim keeps the rows aligned.
constexpr std::ptrdiff_t kRim = 16;
constexpr std::ptrdiff_t kDifferencePitch = kWidth + kRim;
constexpr std::ptrdiff_t kDifferenceFloats = kDifferencePitch * (kHeight + 2) + kRim;
// Independent sums that keep two FMA units busy.
constexpr int kSums = 8;

// Filters one row into kWidth outputs. `input` is the first tap of the first output.
template <int N>
void filter_row(const float* input, const float* weights, int taps, float* output) {
  using V = Floats<N>;
  for (int x = 0; x < kWidth; x += kSums * N) {
    typename V::Vector sums[kSums] = {};
    for (int tap = 0; tap < taps; ++tap) {
      for (int i = 0; i < kSums; ++i) sums[i] += weights[tap] * V::at(input + x + i * N + tap);
    }
    for (int i = 0; i < kSums; ++i) V::at(output + x + i * N) = sums[i];
  }
}

template <int N>
void double_row(const float* input, const float* weights, int taps, float* output) {
  using V = Floats<N>;
  constexpr int kPerPhase = kSums / 2;
  alignas(64) float phases[2][kWidth / 2];
  for (int x = 0; x < kWidth / 2; x += kPerPhase * N) {
    typename V::Vector even[kPerPhase] = {};
    typename V::Vector odd[kPerPhase] = {};
    // The odd phase starts one input later, so its last tap and the even one's first stand alone.
    for (int i = 0; i < kPerPhase; ++i) {
      even[i] = weights[0] * V::at(input + x + i * N);
      odd[i] = weights[2 * taps - 1] * V::at(input + x + i * N + taps);
    }
    for (int tap = 1; tap < taps; ++tap) {
      for (int i = 0; i < kPerPhase; ++i) {
        const typename V::Vector value = V::at(input + x + i * N + tap);
        even[i] += weights[tap] * value;
        odd[i] += weights[taps + tap - 1] * value;
      }
    }
    for (int i = 0; i < kPerPhase; ++i) {
      V::at(phases[0] + x + i * N) = even[i];
      V::at(phases[1] + x + i * N) = odd[i];
    }
  }
  for (int x = 0; x < kWidth; x += 2) {
    output[x] = phases[0][x / 2];
    output[x + 1] = phases[1][x / 2];
  }
}

// Filters down the columns into kSums rows. Each input is loaded once for a step of taps, and
// serves every output that it reaches.
template <int N, int Phases>
void filter_columns(const float* input, const float* weights, int taps, float* output) {
  using V = Floats<N>;
  constexpr int kInputs = kSums / Phases + sift::kTapStep + Phases - 2;
  for (int x = 0; x < kWidth; x += N) {
    typename V::Vector sums[kSums] = {};
    for (int step = 0; step < taps; step += sift::kTapStep) {
#pragma GCC unroll 16
      for (int i = 0; i < kInputs; ++i) {
        const typename V::Vector value = V::at(input + (step + i) * kWidth + x);
#pragma GCC unroll 16
        for (int out = 0; out < kSums; ++out) {
          const int phase = out % Phases;
          const int tap = i - out / Phases - phase;
          if (tap >= 0 && tap < sift::kTapStep) {
            sums[out] += weights[phase * taps + step + tap] * value;
          }
        }
      }
    }
    for (int out = 0; out < kSums; ++out) V::at(output + out * kWidth + x) = sums[out];
  }
}

float* difference_row(float* differences, int layer, int y) {
  return differences + layer % 3 * kDifferenceFloats + (y + 1) * kDifferencePitch + kRim;
}

// Most pixels already fail within their own layer; the fit tests the rest exactly.
void find_candidates(float* differences, int y, float threshold, sift::Site site,
                     std::vector<sift::Site>& candidates) {
  const float* row = difference_row(differences, site.layer, y);
  const float* finer = difference_row(differences, site.layer - 1, y);
  const float* coarser = difference_row(differences, site.layer + 1, y);
  const float* above = row - kDifferencePitch;
  const float* below = row + kDifferencePitch;
  alignas(64) int passes[kWidth];
  int any = 0;
#pragma omp simd reduction(| : any)
  for (int x = 0; x < kWidth; ++x) {
    const auto extreme = [&](auto pick, float start) {
      const float over = pick(pick(above[x - 1], above[x]), pick(above[x + 1], finer[x]));
      const float under = pick(pick(below[x - 1], below[x]), pick(below[x + 1], coarser[x]));
      return pick(pick(over, under), pick(pick(row[x - 1], row[x + 1]), start));
    };
    const float high = extreme([](float a, float b) { return greater(a, b); }, threshold);
    const float low = extreme([](float a, float b) { return lesser(a, b); }, -threshold);
    passes[x] = static_cast<int>(row[x] >= high) | static_cast<int>(row[x] <= low);
    any |= passes[x];
  }
  if (any == 0) return;
  for (int x = 0; x < kWidth; ++x) {
    if (passes[x] != 0) candidates.push_back({site.octave, site.layer, site.y + y, site.x + x});
  }
}

// Copies every `Step`th pixel of a tile into a plane, as far as the plane goes.
template <int Step>
void store(const float* tile, const sift::Site& corner, const sift::Plane& plane) {
  const int columns = std::min(kWidth / Step, plane.width - corner.x / Step);
  const int rows = std::min(kHeight / Step, plane.height - corner.y / Step);
  for (int y = 0; y < rows; ++y) {
    float* row = plane.row(corner.y / Step + y) + corner.x / Step;
#pragma omp simd
    for (int x = 0; x < columns; ++x) row[x] = tile[(y * kWidth + x) * Step];
  }
}

int most_inputs(const sift::FilterSets& sets, int outputs) {
  return std::max(sets[sift::kFirst].inputs(outputs), sets[sift::kLater].inputs(outputs));
}

}  // namespace

TileBuilder::TileBuilder(const sift::FilterBank& filters, InstructionSet instruction_set)
    : filters_(filters),
      instruction_set_(instruction_set),
      input_pitch_(round_up(most_inputs(filters.sets, kWidth), 16)),
      columns_(input_pitch_) {
  const std::size_t rows = most_inputs(filters.sets, kHeight);
  const auto lay_out = [&](Arena arena) {
    input_ = arena.take<float>(rows * input_pitch_);
    filtered_rows_ = arena.take<float>(rows * kWidth);
    levels_ = arena.take<float>(2 * kLevelFloats);
    differences_ = arena.take<float>(3 * kDifferenceFloats);
    return arena.used();
  };
  memory_ = Buffer(lay_out(Arena()), Device::cpu(1));
  std::memset(memory_.data(), 0, lay_out(Arena(memory_.data())));
}

void TileBuilder::load(const sift::Plane& source, const sift::Axis& across,
                       const sift::Axis& down) {
  const int width = filters_.sets[across.filters].inputs(kWidth);
  const bool is_direct = across.is_direct(width);
  if (!is_direct) {
    for (int x = 0; x < width; ++x) columns_[x] = across.pixels(x);
  }
  for (int y = 0; y < filters_.sets[down.filters].inputs(kHeight); ++y) {
    const float* near = source.row(down.pixels(y).near);
    const float* far = source.row(down.pixels(y).far);
    const auto column = [&](int x) { return sift::interpolate(near[x], far[x]); };
    float* row = input_ + y * input_pitch_;
    if (is_direct) {
#pragma omp simd
      for (int x = 0; x < width; ++x) row[x] = column(across.origin + x);
    } else {
      for (int x = 0; x < width; ++x) {
        row[x] = sift::interpolate(column(columns_[x].near), column(columns_[x].far));
      }
    }
  }
}

template <int N>
void TileBuilder::build(const sift::Plan& plan, float* pyramid, const sift::Plane& source,
                        const sift::Site& corner, std::vector<sift::Site>* candidates) {
  const sift::Source kind = plan.source_kind(corner.octave);
  const sift::Axis across = make_axis(filters_.sets, kind, corner.x, kWidth, source.width);
  const sift::Axis down = make_axis(filters_.sets, kind, corner.y, kHeight, source.height);
  const int rows = std::min(kHeight, plan.octaves[corner.octave].height - corner.y);
  const sift::FilterSet& across_set = filters_.sets[across.filters];
  const sift::FilterSet& down_set = filters_.sets[down.filters];
  const int phases = down_set.doubling ? 2 : 1;
  load(source, across, down);

  for (int level = 0; level < plan.levels(); ++level) {
    const Filter& horizontal = across_set.levels[level];
    const Filter& vertical = down_set.levels[level];
    const float* input = input_ + (down_set.lead - vertical.lead) * input_pitch_ +
                         (across_set.lead - horizontal.lead);
    const float* weights = &filters_.weights[horizontal.offset];
    for (int y = 0; y < round_up(rows, kSums) / phases + vertical.taps; ++y) {
      float* output = filtered_rows_ + y * kWidth;
      if (across_set.doubling) {
        double_row<N>(input + y * input_pitch_, weights, horizontal.taps, output);
      } else {
        filter_row<N>(input + y * input_pitch_, weights, horizontal.taps, output);
      }
    }

    float* blurred = levels_ + level % 2 * kLevelFloats;
    weights = &filters_.weights[vertical.offset];
    for (int y = 0; y < rows; y += kSums) {
      const float* first = filtered_rows_ + y / phases * kWidth;
      if (phases == 2) {
        filter_columns<N, 2>(first, weights, vertical.taps, blurred + y * kWidth);
      } else {
        filter_columns<N, 1>(first, weights, vertical.taps, blurred + y * kWidth);
      }
    }
    if (level > 0 || corner.octave == plan.built.begin) {
      store<1>(blurred, corner, plan.level(pyramid, corner.octave, level));
    }
    if (level == plan.options.layers && corner.octave + 1 < plan.octave_count) {
      store<2>(blurred, corner, plan.level(pyramid, corner.octave + 1, 0));
    }

    if (candidates == nullptr || level == 0) continue;
    const float* previous = levels_ + (level - 1) % 2 * kLevelFloats;
    for (int y = 0; y < rows; ++y) {
      float* difference = difference_row(differences_, level - 1, y);
#pragma omp simd
      for (int x = 0; x < kWidth; ++x) {
        difference[x] = blurred[y * kWidth + x] - previous[y * kWidth + x];
      }
    }
    for (int y = 0; level >= sift::kExtraLevels && y < rows; ++y) {
      find_candidates(differences_, y, plan.candidate_threshold,
                      {corner.octave, level - 2, corner.y, corner.x}, *candidates);
    }
  }
}

void TileBuilder::build(const sift::Plan& plan, float* pyramid, const sift::Plane& source,
                        int octave, int tile, std::vector<sift::Site>* candidates) {
  const int across = ceil_div(plan.octaves[octave].width, kWidth);
  const sift::Site corner{octave, 0, plan.octaves[octave].rows.begin + tile / across * kHeight,
                          tile % across * kWidth};
  vectorise(instruction_set_, [&](auto vector_width) {
    build<decltype(vector_width)::value>(plan, pyramid, source, corner, candidates);
  });
}

}  // namespace cudasift::cpu
