// From candidates to a list of extrema. Both kernels give a thread one site of a bitmap.
// Passing through the second bitmap orders the extrema and drops their duplicates.

#include "extract/cuda/candidates.cuh"
#include "extract/cuda/image_table.cuh"
#include "extract/cuda/ordering.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerMultiprocessor = 4;  // Leaves registers for a whole cube's reads.
constexpr int kBlocksPerGroup = 8;

struct SettleArguments {
  float* pyramid;
  const std::uint32_t* candidates;
  MaskView mask;
  SettledSites settled;
};

template <class Table>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    settle_kernel(const __grid_constant__ Table table) {
  const Share<SettleArguments> share = table.share();
  const sift::Plan& plan = share.plan;
  const SettleArguments& image = share.image;
  follow_previous_kernel();
  // Texture comes in clumps, so a group of blocks deals its parts out in small pieces. Pieces from
  // all over the bitmap would scatter a block's reads, which costs more.
  constexpr int kPiece = 1024;
  const auto place = [&](int bit) {
    const int member = share.block % kBlocksPerGroup;
    const int piece = bit / kPiece * kBlocksPerGroup + member;
    return std::int64_t{share.block - member} * kSitesPerPart + (piece * kPiece + bit % kPiece);
  };
  for_each_bit<kThreads>(image.candidates, site_count(plan), place,
                         [&](std::int64_t candidate, int) {
                           sift::Site site = candidate_site(plan, candidate);
                           if (!sift::settle(plan, image.pyramid, image.mask, site)) return;
                           const std::int64_t number = sift::site_number(plan, site);
                           const unsigned bit = 1U << number % 32;
                           if ((atomicOr(&image.settled.bits[number / 32], bit) & bit) == 0) {
                             atomicAdd(&image.settled.count_in_part[number / kSitesPerPart], 1);
                           }
                         });
}

struct ListArguments {
  float* pyramid;
  SettledSites settled;
  ExtremumList extrema;
};

template <class Table>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    list_extrema_kernel(const __grid_constant__ Table table) {
  const Share<ListArguments> share = table.share();
  const sift::Plan& plan = share.plan;
  const SettledSites& settled = share.image.settled;
  const ExtremumList& extrema = share.image.extrema;
  follow_previous_kernel();
  const bool is_last = share.block == share.blocks - 1;
  if (settled.count_in_part[share.block] == 0 && !is_last) return;
  const int first = sum_of<kThreads>(settled.count_in_part, share.block);
  const auto place = [&](int bit) { return std::int64_t{share.block} * kSitesPerPart + bit; };
  const auto list = [&](std::int64_t number, int rank) {
    if (first + rank >= extrema.capacity) return;
    const sift::Site site = sift::numbered_site(plan, number);
    const sift::Fit fit(sift::Cube(plan, share.image.pyramid, site));
    extrema.rows[first + rank] = {sift::make_extremum(plan, site, fit), 1, 0};
  };
  const int count = for_each_bit<kThreads>(settled.bits, site_count(plan), place, list);
  if (is_last && threadIdx.x == 0) *extrema.count = first + count;
}

const ImageKernel<SettleArguments> kSettle{"settle", settle_kernel, settle_kernel};
const ImageKernel<ListArguments> kList{"list extrema", list_extrema_kernel, list_extrema_kernel};

}  // namespace

void find_extrema(const Work& work) {
  const LaunchShape shape{{}, kThreads, 0, work.card.can_chain};
  const auto parts = [](const ImageWork& image) { return bitmap_parts(image.plan); };
  const auto whole_groups = [&](const ImageWork& image) {
    return round_up(parts(image), kBlocksPerGroup);
  };
  kSettle.launch(work, shape, whole_groups, [](const ImageWork& image) {
    return SettleArguments{image.arrays.pyramid, image.arrays.candidates, image.mask,
                           image.arrays.settled};
  });
  kList.launch(work, shape, parts, [](const ImageWork& image) {
    return ListArguments{image.arrays.pyramid, image.arrays.settled, image.arrays.extrema};
  });
}

void load_extrema() {
  kSettle.load();
  kList.load();
}

}  // namespace cudasift::gpu
