// From candidates to a list of extrema. Both kernels give a thread one site of a bitmap.
// Passing through the second bitmap orders the extrema and drops their duplicates.

#include "extract/cuda/candidates.cuh"
#include "extract/cuda/kernels.hpp"
#include "extract/cuda/ordering.cuh"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerMultiprocessor = 4;  // Leaves registers for a whole cube's reads.
constexpr int kBlocksPerGroup = 8;

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    settle_kernel(const __grid_constant__ sift::Plan plan, float* pyramid,
                  const std::uint32_t* candidates, MaskView mask, SettledSites settled) {
  follow_previous_kernel();
  // Texture comes in clumps, so a group of blocks deals its parts out in small pieces. Pieces from
  // all over the bitmap would scatter a block's reads, which costs more.
  constexpr int kPiece = 1024;
  const auto place = [](int bit) {
    const int member = blockIdx.x % kBlocksPerGroup;
    const int piece = bit / kPiece * kBlocksPerGroup + member;
    return std::int64_t{blockIdx.x - member} * kSitesPerPart + (piece * kPiece + bit % kPiece);
  };
  for_each_bit<kThreads>(candidates, site_count(plan), place, [&](std::int64_t candidate, int) {
    sift::Site site = candidate_site(plan, candidate);
    if (!sift::settle(plan, pyramid, mask, site)) return;
    const std::int64_t number = sift::site_number(plan, site);
    const unsigned bit = 1U << number % 32;
    if ((atomicOr(&settled.bits[number / 32], bit) & bit) == 0) {
      atomicAdd(&settled.count_in_part[number / kSitesPerPart], 1);
    }
  });
}

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    list_extrema_kernel(const __grid_constant__ sift::Plan plan, float* pyramid,
                        SettledSites settled, ExtremumList extrema) {
  follow_previous_kernel();
  const bool is_last = blockIdx.x == gridDim.x - 1;
  if (settled.count_in_part[blockIdx.x] == 0 && !is_last) return;
  const int first = sum_of<kThreads>(settled.count_in_part, blockIdx.x);
  const auto place = [](int bit) { return std::int64_t{blockIdx.x} * kSitesPerPart + bit; };
  const auto list = [&](std::int64_t number, int rank) {
    if (first + rank >= extrema.capacity) return;
    const sift::Site site = sift::numbered_site(plan, number);
    const sift::Fit fit(sift::Cube(plan, pyramid, site));
    extrema.rows[first + rank] = {sift::make_extremum(plan, site, fit), 1, 0};
  };
  const int count = for_each_bit<kThreads>(settled.bits, site_count(plan), place, list);
  if (is_last && threadIdx.x == 0) *extrema.count = first + count;
}

}  // namespace

void find_extrema(const ImageWork& work, const MaskView& mask) {
  const DeviceArrays& arrays = work.arrays;
  const int parts = bitmap_parts(work.plan);
  launch("settle", settle_kernel,
         {dim3(round_up(parts, kBlocksPerGroup)), kThreads, 0, work.card.can_chain}, work.stream,
         work.plan, arrays.pyramid, arrays.candidates, mask, arrays.settled);
  launch("list extrema", list_extrema_kernel, {dim3(parts), kThreads, 0, work.card.can_chain},
         work.stream, work.plan, arrays.pyramid, arrays.settled, arrays.extrema);
}

void load_extrema() {
  load_kernel(settle_kernel);
  load_kernel(list_extrema_kernel);
}

}  // namespace cudasift::gpu
