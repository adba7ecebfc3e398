#pragma once

// Gives each thread of a block the cube around its site. Its warp copies the levels that are
// stored. For the others it queues a request, and all warps share that queue.

#include <cuda_pipeline_primitives.h>

#include "extract/cuda/patch.cuh"
#include "extract/sift/extremum.hpp"

namespace cudasift::gpu {

template <int Threads>
class CubeReader {
 public:
  /// The block must pass a barrier before it first calls `fetch`.
  __device__ CubeReader(const sift::Plan& plan, const CubeSources& sources,
                        const PatchMatrix* matrices)
      : plan_(plan), sources_(sources), matrices_(matrices) {
    if (threadIdx.x == 0) shared().requested = 0;
  }

  /// Gets the cubes ready. Returns false if no thread has a site. The whole block must call it.
  __device__ bool fetch(const sift::Site& site, bool has_site) {
    if (has_site) request_missing(site);
    copy_stored(site, has_site);
    if (!__syncthreads_or(has_site)) return false;
    const int requested = shared().requested;
    serve({served_, requested});
    served_ = requested;
    __pipeline_wait_prior(0);
    __syncthreads();
    return true;
  }

  /// The cube that was last fetched for this thread.
  __device__ sift::Cube cube() const {
    return sift::Cube(
        [](int level, int y, int x) { return shared().pixels[own() + 9 * level + 3 * y + x]; });
  }

 private:
  static constexpr int kWarps = Threads / kWarpSize;
  static constexpr int kLevels = 4;
  // An odd pitch keeps the threads in different banks.
  static constexpr int kPitch = 9 * kLevels + 1;

  struct Shared {
    PatchRequest requests[Threads];  // A ring.
    float pixels[Threads * kPitch];
    int requested;
  };

  __device__ static Shared& shared() {
    __shared__ Shared instance;
    return instance;
  }
  __device__ static int own() { return threadIdx.x * kPitch; }

  // One bit for each of the cube's levels.
  __device__ unsigned stored_levels(const sift::Site& site) const {
    return plan_.stored_in(site.octave).bits >> (site.layer - 1) & ((1 << kLevels) - 1);
  }

  __device__ void request_missing(const sift::Site& site) const {
    const int first_missing = __ffs(~stored_levels(site)) - 1;
    if (first_missing == kLevels) return;
    const PatchKind kind = first_missing == 0             ? kFinest
                           : first_missing == kLevels - 1 ? kCoarser
                                                          : kCoarsest;
    shared().requests[atomicAdd(&shared().requested, 1) & (Threads - 1)] =
        PatchRequest(plan_, sources_, site, kind, own() + 9 * first_missing);
  }

  // Three lanes take a site's three columns, as the cache serves a row to them all at once.
  __device__ void copy_stored(const sift::Site& site, bool has_site) const {
    const unsigned with_site = __ballot_sync(kWholeWarp, has_site);
    if (with_site == 0) return;
    const sift::Octave& octave = plan_.octaves[site.octave];
    const unsigned own_levels = has_site ? stored_levels(site) : 0;
    const float* own_corner =
        has_site ? plan_.level(sources_.pyramid, site.octave, site.layer - 1).row(site.y - 1) +
                       (site.x - 1)
                 : nullptr;
    const int lane = threadIdx.x % kWarpSize;
    __syncwarp();
#pragma unroll 1
    for (int first = 0; first < kWarpSize; first += kWarpSize / 4) {
      if ((with_site >> first & 0xFF) == 0) continue;
      const int owner = first + lane / 4;
      const auto of_owner = [&](auto value) { return __shfl_sync(kWholeWarp, value, owner); };
      const unsigned levels = of_owner(own_levels) & (lane % 4 < 3 ? ~0U : 0);
      const int pitch = of_owner(octave.pitch);
      const std::ptrdiff_t stride = of_owner(octave.level_stride);
      const float* column =
          reinterpret_cast<const float*>(of_owner(reinterpret_cast<std::uintptr_t>(own_corner))) +
          lane % 4;
      float* const target = &shared().pixels[own() + (owner - lane) * kPitch + lane % 4];
#pragma unroll
      for (int level = 0; level < kLevels; ++level) {
        if ((levels >> level & 1) == 0) continue;
#pragma unroll
        for (int y = 0; y < 3; ++y)
          __pipeline_memcpy_async(target + 9 * level + 3 * y, column + y * pitch, sizeof(float));
        column += stride;
      }
    }
    __pipeline_commit();
  }

  template <PatchKind Kind>
  __device__ void make(const PatchRequest& request) const {
    Patch<Kind>(plan_, sources_, request).filter(matrices_, request, shared().pixels);
  }

  __device__ void serve(Range numbers) const {
    for (int number = numbers.begin + uniform(threadIdx.x / kWarpSize); number < numbers.end;
         number += kWarps) {
      const auto request = bit_cast<PatchRequest>(
          reinterpret_cast<const uint4&>(shared().requests[number & (Threads - 1)]));
      if (request.kind() == kFinest) {
        make<kFinest>(request);
      } else if (request.kind() == kCoarser) {
        make<kCoarser>(request);
      } else {
        make<kCoarsest>(request);
      }
    }
  }

  const sift::Plan& plan_;
  const CubeSources& sources_;
  const PatchMatrix* matrices_;
  int served_ = 0;
};

}  // namespace cudasift::gpu
