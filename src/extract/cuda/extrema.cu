// From candidates to a list of extrema. Both kernels give a thread one site of a bitmap.
// Passing through the second bitmap orders the extrema and drops their duplicates.

#include "extract/cuda/candidates.cuh"
#include "extract/cuda/cubes.cuh"
#include "extract/cuda/image_table.cuh"
#include "extract/cuda/ordering.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kSettleThreads = 128;
constexpr int kListThreads = 256;
constexpr int kMostSitesPerBlock = 256 * kSettleThreads;
constexpr int kThreadsPerMultiprocessor = 1024;  // Leaves registers for a whole cube's reads.
constexpr int kBlocksPerGroup = 8;
constexpr int kPiece = 1024;  // In sites.
constexpr int kLeastPieces = 4;

__device__ void mark(const SettledSites& settled, std::int64_t number) {
  const unsigned bit = 1U << number % 32;
  if ((atomicOr(&settled.bits[number / 32], bit) & bit) == 0) {
    atomicAdd(&settled.count_in_part[number / kSitesPerPart], 1);
  }
}

struct SettleArguments {
  CubeSources sources;
  const std::uint32_t* candidates;
  MaskView mask;
  SettledSites settled;
  int sites_per_block;  // At most kMostSitesPerBlock.
};

template <class Table>
__global__ void __launch_bounds__(kSettleThreads, kThreadsPerMultiprocessor / kSettleThreads)
    settle_kernel(const __grid_constant__ Table table, const PatchMatrix* matrices) {
  const Share<SettleArguments> share = table.share();
  const sift::Plan& plan = share.plan;
  const SettleArguments& image = share.image;
  follow_previous_kernel();
  // Texture comes in clumps, so a group of blocks deals its parts out in small pieces. Pieces from
  // all over the bitmap would scatter a block's reads, which costs more.
  const auto place = [&](int bit) {
    if (bit >= image.sites_per_block) return site_count(plan);
    const int member = share.block % kBlocksPerGroup;
    const int piece = bit / kPiece * kBlocksPerGroup + member;
    return std::int64_t{share.block - member} * image.sites_per_block +
           (piece * kPiece + bit % kPiece);
  };
  CubeReader<kSettleThreads> cubes(plan, image.sources, matrices);
  const auto settle = [&](std::int64_t candidate, int /*rank*/) {
    sift::FitWalk walk;
    if (candidate >= 0) walk = {plan, candidate_site(plan, candidate)};
    bool has_settled = false;
    while (cubes.fetch(walk.site(), walk.is_moving())) {
      if (walk.is_moving()) has_settled = walk.step(plan, image.mask, cubes.cube());
    }
    if (has_settled) mark(image.settled, sift::site_number(plan, walk.site()));
  };
  for_each_bit<kSettleThreads, kMostSitesPerBlock>(image.candidates, site_count(plan), place,
                                                   settle);
}

struct ListArguments {
  CubeSources sources;
  SettledSites settled;
  ExtremumList extrema;
};

template <class Table>
__global__ void __launch_bounds__(kListThreads, kThreadsPerMultiprocessor / kListThreads)
    list_extrema_kernel(const __grid_constant__ Table table, const PatchMatrix* matrices) {
  const Share<ListArguments> share = table.share();
  const sift::Plan& plan = share.plan;
  const SettledSites& settled = share.image.settled;
  const ExtremumList& extrema = share.image.extrema;
  follow_previous_kernel();
  const bool is_last = share.block == share.blocks - 1;
  if (settled.count_in_part[share.block] == 0 && !is_last) return;
  const int first = sum_of<kListThreads>(settled.count_in_part, share.block);
  const auto place = [&](int bit) { return std::int64_t{share.block} * kSitesPerPart + bit; };
  CubeReader<kListThreads> cubes(plan, share.image.sources, matrices);
  const auto list = [&](std::int64_t number, int rank) {
    const bool has_site = number >= 0 && first + rank < extrema.capacity;
    const sift::Site site = has_site ? sift::numbered_site(plan, number) : sift::Site{};
    cubes.fetch(site, has_site);
    if (!has_site) return;
    const sift::Fit fit(cubes.cube());
    extrema.rows[first + rank] = {sift::make_extremum(plan, site, fit), 1, 0};
  };
  const int count =
      for_each_bit<kListThreads, kSitesPerPart>(settled.bits, site_count(plan), place, list);
  if (is_last && threadIdx.x == 0) *extrema.count = first + count;
}

const ImageKernel<SettleArguments, const PatchMatrix*> kSettle{"settle", settle_kernel,
                                                               settle_kernel};
const ImageKernel<ListArguments, const PatchMatrix*> kList{"list extrema", list_extrema_kernel,
                                                           list_extrema_kernel};

}  // namespace

void find_extrema(const Work& work, const PatchMatrix* matrices) {
  const auto parts = [](const ImageWork& image) { return bitmap_parts(image.plan); };
  // A small image is spread over more blocks, as each makes its patches one after another.
  const auto sites_per_block = [&](const ImageWork& image) {
    const int slots = share_of(
        kThreadsPerMultiprocessor / kSettleThreads * work.card.multiprocessors, image, work);
    const auto pieces = ceil_div<std::int64_t>(site_count(image.plan) / kPiece, slots);
    return kPiece * static_cast<int>(std::clamp<std::int64_t>(pieces, kLeastPieces,
                                                              kMostSitesPerBlock / kPiece));
  };
  const auto whole_groups = [&](const ImageWork& image) {
    const auto blocks = ceil_div<std::int64_t>(site_count(image.plan), sites_per_block(image));
    return round_up(static_cast<int>(blocks), kBlocksPerGroup);
  };
  const auto to_settle = [&](const ImageWork& image) {
    const DeviceArrays& arrays = image.arrays;
    return SettleArguments{{arrays.source, arrays.pyramid},
                           arrays.candidates,
                           image.mask,
                           arrays.settled,
                           sites_per_block(image)};
  };
  const auto to_list = [](const ImageWork& image) {
    const DeviceArrays& arrays = image.arrays;
    return ListArguments{{arrays.source, arrays.pyramid}, arrays.settled, arrays.extrema};
  };
  kSettle.launch(work, {{}, kSettleThreads, 0, work.card.can_chain}, whole_groups, to_settle,
                 matrices);
  kList.launch(work, {{}, kListThreads, 0, work.card.can_chain}, parts, to_list, matrices);
}

void load_extrema() {
  kSettle.load();
  kList.load();
}

}  // namespace cudasift::gpu
