// From oriented extrema to the final list of keypoints.

#include <algorithm>

#include "extract/cuda/image_table.cuh"
#include "extract/cuda/select.cuh"

namespace cudasift::gpu {
namespace {

struct ListArguments {
  ExtremumList extrema;
  FurtherAngles further;
  int output_rows;
  KeypointList keypoints;
};

// A block takes one part of the extrema at a time, and a thread writes one extremum's keypoints.
template <class Table>
__global__ void __launch_bounds__(kExtremaPerPart)
    list_keypoints_kernel(const __grid_constant__ Table table) {
  const auto [plan, image, block, blocks] = table.share();
  const auto& [extrema, further, output_rows, keypoints] = image;
  const Options& options = plan.options;
  follow_previous_kernel();
  const int count = *extrema.count;
  const int parts = count > extrema.capacity ? 0 : ceil_div(count, kExtremaPerPart);

  for (int part = block; part < parts; part += blocks) {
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

  if (block == blocks - 1) {
    const int found = count + sum_of<kExtremaPerPart>(further.surplus_in_part, parts);
    if (threadIdx.x > 0) return;
    *keypoints.counts = found > extrema.capacity
                            ? FeatureCounts{0, found, Status::overflow}
                            : sift::count_kept(found, options.max_features, output_rows);
  }
}

// A block an image drops the keypoints that the cap or the output has no room for.
template <class Table>
__global__ void __launch_bounds__(kSelectThreads)
    select_kernel(const __grid_constant__ Table table) {
  const auto [plan, keypoints, block, blocks] = table.share();
  follow_previous_kernel();
  const FeatureCounts counts = *keypoints.counts;
  if (counts.count == 0 || counts.count == counts.found) return;
  const RankedList list{keypoints.rows, keypoints.rank_words, counts.found, plan.options.keep};
  keep_up_to(list, find_rank(list, counts.count), counts.count);
}

const ImageKernel<ListArguments> kList{"list keypoints", list_keypoints_kernel,
                                       list_keypoints_kernel};
const ImageKernel<KeypointList> kSelect{"select", select_kernel, select_kernel};

}  // namespace

void list_keypoints(const Work& work) {
  const auto blocks = [&](const ImageWork& image) {
    return std::min(ceil_div(image.arrays.extrema.capacity, kExtremaPerPart) + 1,
                    share_of(2 * work.card.multiprocessors, image, work));
  };
  kList.launch(work, {{}, kExtremaPerPart, 0, work.card.can_chain}, blocks,
               [](const ImageWork& image) {
                 const DeviceArrays& arrays = image.arrays;
                 return ListArguments{arrays.extrema, arrays.further_angles, image.output.capacity,
                                      arrays.keypoints};
               });
}

void select_keypoints(const Work& work) {
  const auto may_drop = [](const ImageWork& image) {
    return image.plan.options.max_features > 0 ||
           image.output.capacity < image.arrays.extrema.capacity;
  };
  if (std::none_of(work.images.begin(), work.images.end(), may_drop)) return;
  kSelect.launch(
      work, {{}, kSelectThreads, 0, work.card.can_chain}, [](const ImageWork&) { return 1; },
      [](const ImageWork& image) { return image.arrays.keypoints; });
}

void load_keypoints() {
  kList.load();
  kSelect.load();
}

}  // namespace cudasift::gpu
