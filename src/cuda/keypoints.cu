// From oriented extrema to the final list of keypoints.

#include <algorithm>

#include "cuda/launch.cuh"
#include "cuda/select.cuh"
#include "cuda/stages.hpp"

namespace cudasift::gpu {
namespace {

// A block takes one part of the extrema at a time, and a thread writes one extremum's keypoints.
__global__ void __launch_bounds__(kExtremaPerPart)
    list_keypoints_kernel(Workspace workspace, Options options, int output_rows) {
  follow_previous_kernel();
  Totals& totals = *workspace.totals;
  const int extrema = totals.extrema;
  const int parts = extrema > workspace.capacity ? 0 : ceil_div(extrema, kExtremaPerPart);

  for (int part = blockIdx.x; part < parts; part += gridDim.x) {
    const int index = part * kExtremaPerPart + threadIdx.x;
    const OrientedExtremum entry = index < extrema ? workspace.extrema[index] : OrientedExtremum{};
    const int first = part * kExtremaPerPart +
                      sum_of<kExtremaPerPart>(workspace.surplus_in_part, part) +
                      block_scan<kExtremaPerPart>(entry.angle_count).before;
    Keypoint keypoint = entry.extremum.keypoint;
    for (int i = 0; i < entry.angle_count && first + i < workspace.capacity; ++i) {
      const int slot = entry.second_angle + i - 1;
      if (i > 0 && slot < workspace.capacity) keypoint.angle = workspace.more_angles[slot];
      workspace.keypoints[first + i] = keypoint;
      workspace.rank_words[first + i] = sift::Rank(keypoint, options.keep).words[0];
    }
  }

  if (blockIdx.x == gridDim.x - 1) {
    const int found = extrema + sum_of<kExtremaPerPart>(workspace.surplus_in_part, parts);
    if (threadIdx.x > 0) return;
    totals.features = found > workspace.capacity
                          ? FeatureCounts{0, found, Status::overflow}
                          : sift::count_kept(found, options.max_features, output_rows);
  }
}

// One block.
__global__ void __launch_bounds__(kSelectThreads) select_kernel(Workspace workspace, Keep keep) {
  follow_previous_kernel();
  const FeatureCounts counts = workspace.totals->features;
  if (counts.count == 0 || counts.count == counts.found) return;
  const RankedList list{workspace.keypoints, workspace.rank_words, counts.found, keep};
  keep_up_to(list, find_rank(list, counts.count), counts.count);
}

}  // namespace

void list_keypoints(const Call& call, int output_rows) {
  const Options& options = call.plan.options;
  const int blocks = std::min(ceil_div(call.workspace.capacity, kExtremaPerPart) + 1,
                              2 * call.card.multiprocessors);
  launch("list keypoints", list_keypoints_kernel,
         {dim3(blocks), kExtremaPerPart, 0, call.card.can_chain}, call.stream, call.workspace,
         options, output_rows);
  if (options.max_features > 0 || output_rows < call.workspace.capacity) {
    launch("select", select_kernel, {1, kSelectThreads, 0, call.card.can_chain}, call.stream,
           call.workspace, options.keep);
  }
}

void load_keypoints() {
  load_kernel(list_keypoints_kernel);
  load_kernel(select_kernel);
}

}  // namespace cudasift::gpu
