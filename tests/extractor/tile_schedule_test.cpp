#include "extract/cuda/tile_schedule.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "extract/sift/site.hpp"

namespace cudasift::gpu {
namespace {

// A task that came before the base that it reads would hang the card.
void expect_sound(const sift::Plan& plan, int slots) {
  const TileSchedule schedule(plan, slots);
  std::vector<int> levels(plan.tile_count);
  std::vector<int> bases(std::size_t{1} * plan.tile_count * kBlocksPerTile);
  int latest_octave = 0;
  for (int index = 0; index < schedule.size(); ++index) {
    const TileTask task = schedule[index];
    const int octave = sift::tile_corner(plan, task.tile).octave;
    levels.at(task.tile) += task.makes_levels;
    latest_octave = std::max(latest_octave, octave);
    if (!task.makes_base) continue;
    ASSERT_EQ(octave, latest_octave) << "task " << index;
    for (int block = task.blocks.begin; block < task.blocks.end; ++block) {
      ++bases.at(task.tile * kBlocksPerTile + block);
    }
  }
  EXPECT_EQ(levels, std::vector<int>(levels.size(), 1));
  for (int i = 0; i < static_cast<int>(bases.size()); ++i) {
    const int octave = sift::tile_corner(plan, i / kBlocksPerTile).octave;
    ASSERT_EQ(bases[i], octave + 1 < plan.octave_count) << "block " << i;
  }
}

TEST(TileSchedule, MakesEverythingOnceAndEachBaseBeforeItsReaders) {
  std::mt19937 random(7);
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    Options options;
    options.double_image = trial % 2 == 0;
    const int width = up_to(1 << up_to(11));
    const sift::Plan plan(options, width, up_to(1 << up_to(11)));
    const int slots = up_to(600);
    const int octave = up_to(plan.octave_count) - 1;
    expect_sound(plan, slots);
    expect_sound(plan.from(octave), slots);
    expect_sound(plan.stripe(octave, {0, sift::kTileSide}, sift::kTileSide), slots);
  }
}

}  // namespace
}  // namespace cudasift::gpu
