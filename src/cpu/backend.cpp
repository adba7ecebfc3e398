#include "core/backend.hpp"

#include <algorithm>
#include <climits>
#include <tuple>

#include "core/arena.hpp"
#include "cpu/describe.hpp"
#include "cpu/orient.hpp"
#include "cpu/pyramid.hpp"
#include "cpu/thread_pool.hpp"
#include "sift/keypoint.hpp"
#include "sift/select.hpp"

namespace cudasift::cpu {
namespace {

using sift::Plan;
using sift::Site;

// Rows or features in one task: enough to outweigh handing it out.
constexpr int kChunk = 64;

struct Workspace {
  Workspace(const Plan& plan, void* memory) {
    Arena arena(memory);
    pyramid = arena.take<float>(plan.pyramid_floats);
    grey = arena.take<float>(plan.grey_floats());
    bytes = arena.used();
  }

  float* pyramid;
  float* grey;
  std::size_t bytes;
};

template <class T>
std::vector<T> concatenate(const std::vector<std::vector<T>>& parts) {
  std::size_t size = 0;
  for (const std::vector<T>& part : parts) size += part.size();
  std::vector<T> whole;
  whole.reserve(size);
  for (const std::vector<T>& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

auto order(const Site& site) { return std::tie(site.octave, site.layer, site.y, site.x); }

// Its lists grow as needed, so it has no use for a capacity and never overflows.
class CpuBackend final : public Backend {
 public:
  CpuBackend(const Options& options, int threads) : filters_(options), pool_(threads) {
    for (int worker = 0; worker < threads; ++worker) tiles_.emplace_back(filters_, isa_);
  }

  std::size_t workspace_bytes(const Plan& plan, int /*capacity*/) const override {
    return Workspace(plan, nullptr).bytes;
  }

  void reserve(const Plan& plan, int capacity, CallerWorkspace workspace) override {
    if (workspace.data != nullptr) {
      owned_ = {};
      memory_ = workspace;
    } else if (!fits(plan)) {
      owned_ = Buffer(workspace_bytes(plan, capacity), Device::cpu(1));
      memory_ = {owned_.data(), owned_.size()};
    }
  }

  bool fits(const Plan& plan) const override { return workspace_bytes(plan, 0) <= memory_.bytes; }

  Features extract(const Job& job, bool with_descriptors, Stream /*stream*/) override {
    reserve(job.plan, 0, {});
    FeatureCounts counts;
    Features features = detect(job, INT_MAX, counts);
    if (with_descriptors) {
      features.descriptors.resize(features.size());
      describe_rows(job.plan, features.keypoints.data(), counts.count, features.descriptors.data());
    }
    return features;
  }

  std::vector<Descriptor> describe(const Job& job, const std::vector<Keypoint>& keypoints,
                                   Stream /*stream*/) override {
    reserve(job.plan, 0, {});
    build_pyramid(job, nullptr);
    std::vector<Descriptor> descriptors(keypoints.size());
    describe_rows(job.plan, keypoints.data(), static_cast<int>(keypoints.size()),
                  descriptors.data());
    return descriptors;
  }

  void extract_async(const Job& job, const FeaturesView& output, Stream /*stream*/) override {
    const Features features = detect(job, output.capacity, *output.counts);
    std::copy(features.keypoints.begin(), features.keypoints.end(), output.keypoints);
    if (output.descriptors != nullptr) {
      describe_rows(job.plan, output.keypoints, output.counts->count, output.descriptors);
    }
  }

  void describe_async(const Job& job, const FeaturesView& features, Stream /*stream*/) override {
    build_pyramid(job, nullptr);
    describe_rows(job.plan, features.keypoints, sift::given_rows(features), features.descriptors);
  }

 private:
  using SiteLists = std::vector<std::vector<Site>>;

  float* pyramid(const Plan& plan) const { return Workspace(plan, memory_.data).pyramid; }

  // Calls body(chunk, begin, end) for consecutive ranges of [0, count).
  template <class Body>
  void for_each_chunk(int count, Body body) {
    pool_.for_each(ceil_div(count, kChunk), [&](int chunk, int /*worker*/) {
      body(chunk, chunk * kChunk, std::min(count, (chunk + 1) * kChunk));
    });
  }

  void convert(const ImageView& image, const sift::Plane& grey) {
    sift::with_grey_reader(image, [&](const auto reader) {
      for_each_chunk(grey.height, [&](int /*chunk*/, int begin, int end) {
        vectorise(isa_, [=](auto /*lanes*/) {
          for (int y = begin; y < end; ++y) {
            float* row = grey.row(y);
#pragma omp simd
            for (int x = 0; x < grey.width; ++x) row[x] = reader(x, y);
          }
        });
      });
    });
  }

  // Unless `candidates` is null, it gets one list a tile.
  void build_pyramid(const Job& job, SiteLists* candidates) {
    const Plan& plan = job.plan;
    const Workspace workspace(plan, memory_.data);
    convert(job.image, plan.grey(workspace.grey));
    for (int octave = 0, first_tile = 0; octave < plan.octave_count; ++octave) {
      const sift::Plane source =
          octave == 0 ? plan.grey(workspace.grey) : plan.level(workspace.pyramid, octave, 0);
      const int tiles = TileBuilder::tile_count(plan.octaves[octave]);
      if (candidates != nullptr) candidates->resize(first_tile + tiles);
      pool_.for_each(tiles, [&](int tile, int worker) {
        tiles_[worker].build(plan, workspace.pyramid, source, octave, tile,
                             candidates != nullptr ? &(*candidates)[first_tile + tile] : nullptr);
      });
      first_tile += tiles;
    }
  }

  // The sites where fits settle, in order and each once.
  std::vector<Site> find_sites(const Job& job) {
    SiteLists lists;
    build_pyramid(job, &lists);
    const float* levels = pyramid(job.plan);
    pool_.for_each(static_cast<int>(lists.size()), [&](int tile, int /*worker*/) {
      std::vector<Site>& sites = lists[tile];
      std::size_t settled = 0;
      for (Site site : sites) {
        if (sift::settle(job.plan, levels, job.mask, site)) sites[settled++] = site;
      }
      sites.resize(settled);
    });
    std::vector<Site> sites = concatenate(lists);
    std::sort(sites.begin(), sites.end(), [](auto& a, auto& b) { return order(a) < order(b); });
    const auto same = [](const Site& a, const Site& b) { return order(a) == order(b); };
    sites.erase(std::unique(sites.begin(), sites.end(), same), sites.end());
    return sites;
  }

  Features detect(const Job& job, int capacity, FeatureCounts& counts) {
    const Plan& plan = job.plan;
    float* levels = pyramid(plan);
    const std::vector<Site> sites = find_sites(job);
    const auto site_count = static_cast<int>(sites.size());
    std::vector<std::vector<Keypoint>> chunks(ceil_div(site_count, kChunk));
    for_each_chunk(site_count, [&](int chunk, int begin, int end) {
      for (int i = begin; i < end; ++i) {
        const sift::Fit fit(sift::Cube(plan, levels, sites[i]));
        const sift::Extremum extremum = sift::make_extremum(plan, sites[i], fit);
        if (plan.options.upright) {
          chunks[chunk].push_back(extremum.keypoint);
        } else {
          orient(isa_, plan, levels, extremum, chunks[chunk]);
        }
      }
    });
    Features features{concatenate(chunks), {}};
    counts =
        sift::count_kept(static_cast<int>(features.size()), plan.options.max_features, capacity);
    sift::keep_best(features, counts.count, plan.options.keep);
    return features;
  }

  void describe_rows(const Plan& plan, const Keypoint* keypoints, int count,
                     Descriptor* descriptors) {
    float* levels = pyramid(plan);
    for_each_chunk(count, [&](int /*chunk*/, int begin, int end) {
      for (int i = begin; i < end; ++i) {
        descriptors[i] = cpu::describe(isa_, plan, levels, keypoints[i]);
      }
    });
  }

  InstructionSet isa_ = instruction_set();
  sift::FilterBank filters_;
  ThreadPool pool_;
  std::vector<TileBuilder> tiles_;
  Buffer owned_;
  CallerWorkspace memory_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Options& options, int threads) {
  return std::make_unique<CpuBackend>(options, threads);
}

}  // namespace cudasift::cpu
