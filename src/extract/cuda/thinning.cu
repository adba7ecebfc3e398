// Keeps one keypoint at each pixel. A hash table holds the best row so far of every pixel, and the
// loser of each meeting there is dropped. So the order of the meetings plays no part.

#include "extract/cuda/image_table.cuh"
#include "extract/sift/keypoint.hpp"
#include "runtime/cuda/block_scan.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 1024;
constexpr int kSlotsPerKeypoint = 8;
static_assert(kSlotsPerKeypoint * sizeof(int) <= sizeof(OrientedExtremum));
constexpr int kEmptySlot = -1;
// A rank's first word is the inverse of a float that is not negative, so it is never this.
constexpr std::uint32_t kDropped = 0;

struct ThinArguments {
  KeypointList keypoints;
  int* slots;  // In the place of the extrema, which have been listed.
  int output_rows;
};

__device__ void contest_pixel(const ThinArguments& image, std::size_t slot_count, int row,
                              Keep keep) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const KeypointList& list = image.keypoints;
  const std::uint64_t pixel = sift::pixel_key(list.rows[row]);
  const sift::Rank rank(list.rows[row], keep);
  std::size_t slot = __umul64hi(pixel * kGoldenRatio, slot_count);
  for (int expected = kEmptySlot;;) {
    const int holder = atomicCAS(&image.slots[slot], expected, row);
    if (holder == expected) {
      if (holder != kEmptySlot) list.rank_words[holder] = kDropped;
      return;
    }
    if (sift::pixel_key(list.rows[holder]) != pixel) {
      slot = slot + 1 < slot_count ? slot + 1 : 0;
      continue;
    }
    const sift::Rank rival(list.rows[holder], keep);
    if (rival < rank || (holder < row && !(rank < rival))) {
      list.rank_words[row] = kDropped;
      return;
    }
    expected = holder;
  }
}

// Closes the gaps in the list, and returns its new length.
__device__ int drop_losers(const KeypointList& list, int count) {
  int kept = 0;
  for (int begin = 0; begin < count; begin += kThreads) {
    const int row = begin + threadIdx.x;
    const std::uint32_t word = row < count ? list.rank_words[row] : kDropped;
    const Keypoint keypoint = row < count ? list.rows[row] : Keypoint{};
    // The scan's barriers also part the reads above from the writes below.
    const Scan scan = block_scan<kThreads>(word != kDropped);
    if (word != kDropped) {
      list.rows[kept + scan.before] = keypoint;
      list.rank_words[kept + scan.before] = word;
    }
    kept += scan.total;
  }
  return kept;
}

// A block an image.
template <class Table>
__global__ void __launch_bounds__(kThreads) thin_kernel(const __grid_constant__ Table table) {
  const auto [plan, image, block, blocks] = table.share();
  follow_previous_kernel();
  const FeatureCounts counts = *image.keypoints.counts;
  if (counts.status == Status::overflow) return;

  const std::size_t slot_count = std::size_t{kSlotsPerKeypoint} * counts.found;
  for (std::size_t slot = threadIdx.x; slot < slot_count; slot += kThreads)
    image.slots[slot] = kEmptySlot;
  __syncthreads();
  for (int row = threadIdx.x; row < counts.found; row += kThreads)
    contest_pixel(image, slot_count, row, plan.options.keep);
  __syncthreads();
  const int found = drop_losers(image.keypoints, counts.found);
  if (threadIdx.x == 0)
    *image.keypoints.counts = sift::count_kept(found, plan.options.max_features, image.output_rows);
}

const ImageKernel<ThinArguments> kThin{"thin", thin_kernel, thin_kernel};

}  // namespace

void thin_keypoints(const Work& work) {
  kThin.launch(
      work, {{}, kThreads, 0, work.card.can_chain}, [](const ImageWork&) { return 1; },
      [](const ImageWork& image) {
        return ThinArguments{image.arrays.keypoints,
                             reinterpret_cast<int*>(image.arrays.extrema.rows),
                             image.output.capacity};
      });
}

void load_thinning() { kThin.load(); }

}  // namespace cudasift::gpu
