// From oriented extrema to the final list of keypoints.

#include <algorithm>

#include "extract/cuda/kernels.hpp"
#include "extract/cuda/select.cuh"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {
namespace {

// A block takes one part of the extrema at a time, and a thread writes one extremum's keypoints.
__global__ void __launch_bounds__(kExtremaPerPart)
    list_keypoints_kernel(ExtremumList extrema, FurtherAngles further, Options options,
                          int output_rows, KeypointList keypoints) {
  follow_previous_kernel();
  const int count = *extrema.count;
  const int parts = count > extrema.capacity ? 0 : ceil_div(count, kExtremaPerPart);

  for (int part = blockIdx.x; part < parts; part += gridDim.x) {
    const int index = part * kExtremaPerPart + threadIdx.x;
    const OrientedExtremum entry = index < count ? extrema.rows[index] : OrientedExtremum{};
    const int first = part * kExtremaPerPart +
                      sum_of<kExtremaPerPart>(further.surplus_in_part, part) +
                      block_scan<kExtremaPerPart>(entry.angle_count).before;
    Keypoint keypoint = entry.extremum.keypoint;
    for (int i = 0; i < entry.angle_count && first + i < extrema.capacity; ++i) {
      const int slot = entry.second_angle + i - 1;
      if (i > 0 && slot < extrema.capacity) keypoint.angle = further.angles[slot];
      keypoints.rows[first + i] = keypoint;
      keypoints.rank_words[first + i] = sift::Rank(keypoint, options.keep).words[0];
    }
  }

  if (blockIdx.x == gridDim.x - 1) {
    const int found = count + sum_of<kExtremaPerPart>(further.surplus_in_part, parts);
    if (threadIdx.x > 0) return;
    *keypoints.counts = found > extrema.capacity
                            ? FeatureCounts{0, found, Status::overflow}
                            : sift::count_kept(found, options.max_features, output_rows);
  }
}

// One block drops the keypoints that the cap or the output has no room for.
__global__ void __launch_bounds__(kSelectThreads) select_kernel(KeypointList keypoints, Keep keep) {
  follow_previous_kernel();
  const FeatureCounts counts = *keypoints.counts;
  if (counts.count == 0 || counts.count == counts.found) return;
  const RankedList list{keypoints.rows, keypoints.rank_words, counts.found, keep};
  keep_up_to(list, find_rank(list, counts.count), counts.count);
}

}  // namespace

void list_keypoints(const ImageWork& work, int output_rows) {
  const Options& options = work.plan.options;
  const DeviceArrays& arrays = work.arrays;
  const int blocks = std::min(ceil_div(arrays.extrema.capacity, kExtremaPerPart) + 1,
                              2 * work.card.multiprocessors);
  launch("list keypoints", list_keypoints_kernel,
         {dim3(blocks), kExtremaPerPart, 0, work.card.can_chain}, work.stream, arrays.extrema,
         arrays.further_angles, options, output_rows, arrays.keypoints);
  if (options.max_features > 0 || output_rows < arrays.extrema.capacity) {
    launch("select", select_kernel, {1, kSelectThreads, 0, work.card.can_chain}, work.stream,
           arrays.keypoints, options.keep);
  }
}

void load_keypoints() {
  load_kernel(list_keypoints_kernel);
  load_kernel(select_kernel);
}

}  // namespace cudasift::gpu
