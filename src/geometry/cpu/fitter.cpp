#include <algorithm>
#include <bitset>
#include <numeric>

#include "geometry/ransac.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::geometry {
namespace {

/// One thread, with its vectors' slots as the members.
class ThreadTeam {
 public:
  explicit ThreadTeam(cpu::InstructionSet set) : set_(set) {}

  template <std::size_t N, class Terms>
  Sums<N> sum(int count, const Terms& given) const {
    Sums<N> total;
    cpu::vectorise(set_, [&](auto vector_width) {
      constexpr int kWidth = vector_width;
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
      const Terms terms = given;  // Its captures then stay in registers, which lets GCC vectorise.
      float partial[N][kWidth] = {};
      const auto add = [&](int first, int size) {
#pragma GCC unroll 1  // Unrolled, the loop would be gone before the vectoriser sees it.
        for (int slot = 0; slot < size; ++slot) {
          const Sums<N> values = terms(first + slot);
#pragma GCC unroll 32
          for (std::size_t k = 0; k < N; ++k) partial[k][slot] += values[k];
        }
      };
      const int whole = count - count % kWidth;
      for (int first = 0; first < whole; first += kWidth) add(first, kWidth);
      add(whole, count - whole);
      for (std::size_t k = 0; k < N; ++k) {
        total[k] = std::accumulate(partial[k], partial[k] + kWidth, 0.0F);
      }
    });
    return total;
  }

  template <class Cell>
  static int count_distinct(int count, const Cell& cell) {
    std::bitset<kCells> seen;
    for (int i = 0; i < count; ++i) {
      if (const int index = cell(i); index != kNoCell) seen.set(index);
    }
    return static_cast<int>(seen.count());
  }

 private:
  cpu::InstructionSet set_;
};

/// The best of one batch, scored with one hypothesis a slot.
Standing score_batch(const Pairs& pairs, int batch, const HomographyOptions& options,
                     cpu::InstructionSet set) {
  const int size = std::min(kBatch, options.hypotheses - batch * kBatch);
  float entries[9][kBatch] = {};
  for (int slot = 0; slot < size; ++slot) {
    const Estimate estimate = make_hypothesis(pairs, batch * kBatch + slot, options);
    for (int k = 0; k < 9; ++k) entries[k][slot] = estimate.b_from_a(k);
  }

  std::array<float, kBatch> scores;
  cpu::vectorise(set, [&](auto /*vector_width*/) {
    std::array<float, kBatch> sums{};
    for (int i = 0; i < pairs.count; ++i) {
      const Pair pair = pairs[i];
      for (int slot = 0; slot < kBatch; ++slot) {
        Eigen::Matrix3f matrix;
#pragma GCC unroll 9
        for (int k = 0; k < 9; ++k) matrix(k) = entries[k][slot];
        sums[slot] += agreement(Transfer(matrix, pair), options.threshold);
      }
    }
    scores = sums;
  });

  Standing best = 0;
  for (int slot = 0; slot < size; ++slot) {
    best = std::max(best, make_standing(scores[slot], batch * kBatch + slot));
  }
  return best;
}

/// A GPU scores all hypotheses at once; the CPU stops a heat that has had its share of clean
/// samples. Each heat decides alone, so the number of threads plays no part.
Standing run_heat(const Pairs& pairs, int heat, const HomographyOptions& options,
                  cpu::InstructionSet set) {
  constexpr float kCleanSamples = 2;
  Standing winner = 0;
  float tried = 0;
  for (int batch = heat; batch * kBatch < options.hypotheses; batch += kHeats) {
    winner = std::max(winner, score_batch(pairs, batch, options, set));
    tried += kBatch;
    const float inlier_share = score_of(winner) / static_cast<float>(std::max(pairs.count, 1));
    if (tried * std::pow(inlier_share, 4.0F) >= kCleanSamples) break;
  }
  return winner;
}

class CpuFitter final : public Fitter {
 public:
  explicit CpuFitter(int threads) : pool_(threads) {}

  void fit(const Correspondences& input, const HomographyOptions& options, void* memory,
           const HomographyView& output, Stream /*stream*/) override {
    Arena arena(memory);
    const Scratch scratch(arena, input.matches.capacity);
    for (int i = 0; i < std::max(input.matches.size(), kHeats); ++i) gather(input, i, scratch);

    const ThreadTeam team(set_);
    pool_.for_each(kHeats, [&](int heat, int /*worker*/) {
      scratch.winners[heat] = run_heat(scratch.subset_pairs(), heat, options, set_);
      scratch.candidates[heat] = develop(team, scratch, heat, options);
    });
    *output.model = finish(team, scratch, options, output.inliers);
  }

 private:
  cpu::InstructionSet set_ = cpu::instruction_set();
  cpu::ThreadPool pool_;
};

}  // namespace

std::size_t scratch_bytes(int matches) {
  Arena arena;
  const Scratch measured(arena, matches);
  return arena.used();
}

std::unique_ptr<Fitter> make_cpu_fitter(int threads) {
  return std::make_unique<CpuFitter>(threads);
}

}  // namespace cudasift::geometry
