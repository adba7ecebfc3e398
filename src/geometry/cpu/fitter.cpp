// One task of the thread pool for each team of ransac.hpp.

#include "geometry/cpu/team.hpp"
#include "geometry/ransac.hpp"
#include "geometry/verdict.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::geometry {
namespace {

class CpuFitter final : public Fitter {
 public:
  explicit CpuFitter(int threads) : pool_(threads) {}

  void gather(const Load& load, const FitOptions& options, const Scratch& scratch,
              Stream /*stream*/) override {
    for_each_team(load.pairs.size, [&](const ThreadTeam& team, int pair) {
      scratch.scenes[pair] = geometry::gather(team, load[pair], options, {scratch, pair});
    });
  }

  void fit(const Load& load, Model kind, const FitOptions& options, const Scratch& scratch,
           const FitView& output, Stream /*stream*/) override {
    with_kind(kind, [&](auto tag) {
      using Kind = decltype(tag)::Type;
      for_each_team(load.pairs.size * kHeats, [&](const ThreadTeam& team, int index) {
        const PairScratch own(scratch, index / kHeats);
        const Heat heat{index % kHeats, options};
        candidate<Kind>(own, heat.number) = run_heat<Kind>(team, kind, heat, own);
      });
      for_each_team(load.pairs.size, [&](const ThreadTeam& team, int pair) {
        const FitView own = nth_fit(output, pair);
        *own.model = finish<Kind>(team, kind, load[pair], options, {scratch, pair}, own.inliers);
      });
    });
  }

  void judge(const Load& load, const FitOptions& options, const Scratch& scratch,
             const FitView& output, Stream /*stream*/) override {
    for_each_team(load.pairs.size, [&](const ThreadTeam& team, int pair) {
      const FitView own = nth_fit(output, pair);
      *own.model = geometry::judge(team, scratch, pair, options, own.inliers);
    });
  }

 private:
  template <class Work>
  void for_each_team(int count, const Work& work) {
    pool_.for_each(count, [&](int index, int /*worker*/) { work(ThreadTeam(set_), index); });
  }

  cpu::InstructionSet set_ = cpu::instruction_set();
  cpu::ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Fitter> make_cpu_fitter(int threads) {
  return std::make_unique<CpuFitter>(threads);
}

}  // namespace cudasift::geometry
