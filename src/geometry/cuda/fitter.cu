// One kernel for each stage of ransac.hpp, and one block for each of its teams. A team's size never
// depends on the load, so a pair's sums are taken in one order, alone or among thousands.

#include "geometry/cuda/team.cuh"
#include "geometry/ransac.hpp"
#include "geometry/verdict.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::geometry {
namespace {

// A heat's threads each hold a whole solver in their registers. The other stages have just one team
// for a pair, so a lone pair's time depends on its size.
constexpr int kHeatThreads = 128;
constexpr int kPairThreads = 512;

__global__ void __launch_bounds__(kPairThreads)
    gather_pairs(Load load, FitOptions options, Scratch scratch) {
  const PairScratch own(scratch, blockIdx.x);
  const Scene scene = gather(BlockTeam<kPairThreads>(), load[blockIdx.x], options, own);
  if (threadIdx.x == 0) own.scene = scene;
}

template <class Kind>
__global__ void __launch_bounds__(kHeatThreads)
    run_heats(Model kind, FitOptions options, Scratch scratch) {
  const PairScratch own(scratch, blockIdx.y);
  const Heat heat{static_cast<int>(blockIdx.x), options};
  const auto winner = run_heat<Kind>(BlockTeam<kHeatThreads>(), kind, heat, own);
  if (threadIdx.x == 0) candidate<Kind>(own, heat.number) = winner;
}

template <class Kind>
__global__ void __launch_bounds__(kPairThreads)
    finish_models(Load load, Model kind, FitOptions options, Scratch scratch, FitView output) {
  const int pair = blockIdx.x;
  const FitView own = nth_fit(output, pair);
  const TwoViewModel model = finish<Kind>(BlockTeam<kPairThreads>(), kind, load[pair], options,
                                          {scratch, pair}, own.inliers);
  if (threadIdx.x == 0) *own.model = model;
}

__global__ void __launch_bounds__(kPairThreads)
    give_verdicts(FitOptions options, Scratch scratch, FitView output) {
  const FitView own = nth_fit(output, blockIdx.x);
  const TwoViewModel model =
      judge(BlockTeam<kPairThreads>(), scratch, blockIdx.x, options, own.inliers);
  if (threadIdx.x == 0) *own.model = model;
}

gpu::LaunchShape one_block_a_pair(const Load& load) {
  return {dim3(load.pairs.size), kPairThreads};
}

class CudaFitter final : public Fitter {
 public:
  explicit CudaFitter(int device) {
    const gpu::DeviceScope scope(device);
    gpu::load_kernel(gather_pairs);
    gpu::load_kernel(give_verdicts);
    for (const Model kind : kContenders) {
      with_kind(kind, [](auto tag) {
        gpu::load_kernel(run_heats<typename decltype(tag)::Type>);
        gpu::load_kernel(finish_models<typename decltype(tag)::Type>);
      });
    }
  }

  void gather(const Load& load, const FitOptions& options, const Scratch& scratch,
              Stream stream) override {
    gpu::launch("gather_pairs", gather_pairs, one_block_a_pair(load), stream, load, options,
                scratch);
  }

  void fit(const Load& load, Model kind, const FitOptions& options, const Scratch& scratch,
           const FitView& output, Stream stream) override {
    with_kind(kind, [&](auto tag) {
      using Kind = typename decltype(tag)::Type;
      gpu::launch("run_heats", run_heats<Kind>, {dim3(kHeats, load.pairs.size), kHeatThreads},
                  stream, kind, options, scratch);
      gpu::launch("finish_models", finish_models<Kind>, one_block_a_pair(load), stream, load, kind,
                  options, scratch, output);
    });
  }

  void judge(const Load& load, const FitOptions& options, const Scratch& scratch,
             const FitView& output, Stream stream) override {
    gpu::launch("give_verdicts", give_verdicts, one_block_a_pair(load), stream, options, scratch,
                output);
  }
};

}  // namespace

std::unique_ptr<Fitter> make_cuda_fitter(int device) {
  return std::make_unique<CudaFitter>(device);
}

}  // namespace cudasift::geometry
