#include "extract/stages.hpp"

#include <algorithm>
#include <climits>

#include "base/arena.hpp"
#include "extract/cpu/describe.hpp"
#include "extract/cpu/grids.hpp"
#include "extract/cpu/orient.hpp"
#include "extract/cpu/pyramid.hpp"
#include "extract/sift/keypoint.hpp"
#include "extract/sift/levels.hpp"
#include "extract/sift/select.hpp"
#include "extract/view_jobs.hpp"
#include "extract/views.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::cpu {
namespace {

using sift::Plan;
using sift::Site;

// Rows or features in one task: enough to outweigh handing it out.
constexpr int kChunk = 32;

struct HostArrays {
  HostArrays(const Plan& plan, void* memory) {
    Arena arena(memory);
    pyramid = arena.take<float>(plan.pyramid_floats);
    source = arena.take<float>(plan.source_floats());
    bytes = arena.used();
  }

  float* pyramid;
  float* source;
  std::size_t bytes;
};

// The image in grey, and then one view at a time with its own arrays.
std::size_t tilted_bytes(const Plan& plan, sift::LongSide side) {
  std::size_t most = 0;
  for (const sift::View& view : sift::tilted_views(plan.width, plan.height, side)) {
    Arena arena;
    arena.take<float>(plan.source_floats());
    take_pixels(arena, view);
    most = std::max(most, arena.used() + HostArrays(view_plan(plan.options, view), nullptr).bytes);
  }
  return most;
}

template <class T>
std::vector<T> concatenate(const std::vector<std::vector<T>>& parts) {
  std::size_t size = 0;
  for (const std::vector<T>& part : parts) size += part.size();
  std::vector<T> whole;
  whole.reserve(size);
  for (const std::vector<T>& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

// Its lists grow as needed, so it has no use for a capacity and never overflows.
class CpuStages final : public Stages {
 public:
  CpuStages(const Options& options, int threads)
      : filters_(options, options.layers + sift::kExtraLevels), pool_(threads) {
    for (int worker = 0; worker < threads; ++worker) tiles_.emplace_back(filters_, isa_);
  }

  std::size_t workspace_bytes(const Plan& plan, int /*capacity*/) const override {
    return plan.options.tilts ? either_way_up(plan, tilted_bytes) : HostArrays(plan, nullptr).bytes;
  }

  std::size_t view_making_bytes(const Plan& plan) const override {
    return plan.source_floats() * sizeof(float);
  }

  void enqueue_view(const Job& job, void* memory, const sift::View& view,
                    const sift::ViewPixels& pixels, const Call& /*call*/) override {
    const sift::Plane grey = job.plan.source(static_cast<float*>(memory));
    convert(job.image, job.plan.source_rows, grey);
    make_view(grey, job.mask, view, pixels);
  }

  FeatureCounts append_to_host(const Job& job, Room room, Features& features,
                               const Call& /*call*/) override {
    return append(job, room.memory, features);
  }

  FeatureCounts extract_to_device(const Job& job, Room room, const FeaturesAllocator& allocate,
                                  const Call& /*call*/) override {
    return extract(job, room.memory, INT_MAX, allocate);
  }

  void describe_on_host(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    enqueue_describe(job, room, features, call);
  }

  void enqueue_extract(const std::vector<PlacedJob>& jobs, const Call& /*call*/) override {
    for (const auto& [job, room, output] : jobs) extract_one(job, room, output);
  }

  void enqueue_describe(const Job& job, Room room, const FeaturesView& features,
                        const Call& /*call*/) override {
    const HostArrays arrays(job.plan, room.memory);
    build_pyramid(job, arrays, nullptr);
    describe_rows(job.plan, arrays, features.keypoints, sift::keypoint_rows(features).size(),
                  descriptors_of(features));
  }

 private:
  using SiteLists = std::vector<std::vector<Site>>;

  // Calls body(chunk, begin, end) for consecutive ranges of [0, count).
  template <class Body>
  void for_each_chunk(int count, Body body) {
    pool_.for_each(ceil_div(count, kChunk), [&](int chunk, int /*worker*/) {
      body(chunk, chunk * kChunk, std::min(count, (chunk + 1) * kChunk));
    });
  }

  void convert(const ImageView& image, Range rows, const sift::Plane& grey) {
    const Levels levels = sift::levels_on_host(image);
    sift::with_pixel_reader(image, [&](const auto reader) {
      const sift::Exposure<typename decltype(reader)::Value> expose(levels.black, levels.white);
      for_each_chunk(rows.size(), [&](int /*chunk*/, int begin, int end) {
        vectorise(isa_, [=](auto /*vector_width*/) {
          for (int y = rows.begin + begin; y < rows.begin + end; ++y) {
            float* row = grey.row(y);
#pragma omp simd
            for (int x = 0; x < grey.width; ++x) row[x] = expose(reader(x, y));
          }
        });
      });
    });
  }

  void make_view(const sift::Plane& grey, const MaskView& mask, const sift::View& view,
                 const sift::ViewPixels& pixels) {
    for_each_chunk(view.height, [&](int /*chunk*/, int begin, int end) {
      vectorise(isa_, [=](auto /*vector_width*/) {
        for (int y = begin; y < end; ++y) {
          for (int x = 0; x < view.width; ++x) view.write(grey, mask, x, y, pixels);
        }
      });
    });
  }

  // Unless `candidates` is null, it gets one list a tile.
  void build_pyramid(const Job& job, const HostArrays& arrays, SiteLists* candidates) {
    const Plan& plan = job.plan;
    convert(job.image, plan.source_rows, plan.source(arrays.source));
    for (int octave = plan.built.begin, first_tile = 0; octave < plan.built.end; ++octave) {
      const sift::Plane source = octave == plan.built.begin ? plan.source(arrays.source)
                                                            : plan.level(arrays.pyramid, octave, 0);
      const int tiles = TileBuilder::tile_count(plan.octaves[octave]);
      if (candidates != nullptr) candidates->resize(first_tile + tiles);
      pool_.for_each(tiles, [&](int tile, int worker) {
        tiles_[worker].build(plan, arrays.pyramid, source, octave, tile,
                             candidates != nullptr ? &(*candidates)[first_tile + tile] : nullptr);
      });
      first_tile += tiles;
    }

    if (job.next_base == nullptr) return;
    const sift::Plane base = plan.level(arrays.pyramid, plan.built.end, 0);
    for (int y = plan.next_base_rows().begin; y < plan.next_base_rows().end; ++y) {
      std::copy_n(base.row(y), base.width, job.next_base + std::ptrdiff_t{y} * base.width);
    }
  }

  // The numbers of the sites where fits settle, in order and each once.
  std::vector<std::int64_t> find_sites(const Job& job, const HostArrays& arrays) {
    SiteLists candidates;
    build_pyramid(job, arrays, &candidates);
    std::vector<std::vector<std::int64_t>> settled(candidates.size());
    pool_.for_each(static_cast<int>(candidates.size()), [&](int tile, int /*worker*/) {
      for (const Site& candidate : candidates[tile]) {
        for (sift::FitWalk walk(job.plan, candidate); walk.is_moving();) {
          if (walk.step(job.plan, job.mask,
                        sift::Cube::read(job.plan, arrays.pyramid, walk.site()))) {
            settled[tile].push_back(sift::site_number(job.plan, walk.site()));
          }
        }
      }
      std::sort(settled[tile].begin(), settled[tile].end());
    });
    // Few fits leave their tile, and a merge sort is quick on what is all but sorted.
    std::vector<std::int64_t> numbers = concatenate(settled);
    std::ranges::stable_sort(numbers);
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
    return numbers;
  }

  std::vector<Keypoint> detect(const Job& job, const HostArrays& arrays, int capacity,
                               FeatureCounts& counts) {
    const Plan& plan = job.plan;
    const std::vector<std::int64_t> sites = find_sites(job, arrays);
    const auto site_count = static_cast<int>(sites.size());
    std::vector<std::vector<Keypoint>> chunks(ceil_div(site_count, kChunk));
    for_each_chunk(site_count, [&](int chunk, int begin, int end) {
      for (int i = begin; i < end; ++i) {
        const Site site = sift::numbered_site(plan, sites[i]);
        const sift::Fit fit(sift::Cube::read(plan, arrays.pyramid, site));
        const sift::Extremum extremum = sift::make_extremum(plan, site, fit);
        if (plan.options.upright) {
          chunks[chunk].push_back(extremum.keypoint);
        } else {
          orient(isa_, plan, arrays.pyramid, extremum, chunks[chunk]);
        }
      }
    });
    Features features{concatenate(chunks), {}};
    if (plan.options.one_per_pixel) sift::keep_one_per_pixel(features, plan.options.keep);
    counts =
        sift::count_kept(static_cast<int>(features.size()), plan.options.max_features, capacity);
    sift::keep_best(features, counts.count, plan.options.keep);
    return std::move(features.keypoints);
  }

  // `allocate` gives room for the features, of which there are at most `capacity`.
  FeatureCounts extract(const Job& job, void* memory, int capacity,
                        const FeaturesAllocator& allocate) {
    if (job.plan.options.tilts) return extract_views(job, memory, capacity, allocate);
    const HostArrays arrays(job.plan, memory);
    FeatureCounts counts;
    const std::vector<Keypoint> keypoints = detect(job, arrays, capacity, counts);
    const FeaturesView output = wanted_part(allocate(counts.count), job);
    if (output.counts != nullptr) *output.counts = counts;
    std::ranges::copy(keypoints, output.keypoints);
    describe_rows(job.plan, arrays, keypoints.data(), counts.count, output);
    return counts;
  }

  FeatureCounts extract_views(const Job& job, void* memory, int capacity,
                              const FeaturesAllocator& allocate) {
    const Options& options = job.plan.options;
    Arena after_grey(memory);
    const sift::Plane grey = job.plan.source(after_grey.take<float>(job.plan.source_floats()));
    convert(job.image, job.plan.source_rows, grey);
    int found = 0;
    Features merged = merge_views(job, [&](const sift::View& view) {
      Arena arena = after_grey;
      const sift::ViewPixels pixels = take_pixels(arena, view);
      make_view(grey, job.mask, view, pixels);
      Features features;
      found += append(view_job(job, view, pixels, Memory::host), arena.take<std::byte>(0), features)
                   .found;
      return features;
    });
    const FeatureCounts counts = sift::count_kept(found, options.max_features, capacity);
    sift::keep_best(merged, counts.count, options.keep);
    const FeaturesView output = allocate(counts.count);
    upload(merged, output, Device::cpu(1), nullptr);
    if (output.counts != nullptr) *output.counts = counts;
    return counts;
  }

  FeatureCounts append(const Job& job, void* memory, Features& features) {
    return extract(job, memory, INT_MAX, [&](int count) {
      const auto grow = [count](auto& rows) {
        rows.resize(rows.size() + count);
        return rows.data() + (rows.size() - count);
      };
      FeaturesView view{grow(features.keypoints)};
      if (job.with_descriptors) view.descriptors = grow(features.descriptors);
      if (job.plan.options.gives_shapes()) view.shapes = grow(features.shapes);
      return view;
    });
  }

  void extract_one(Job job, Room room, const FeaturesView& output) {
    job.with_descriptors = takes_descriptors(output);
    const int count = extract(job, room.memory, output.capacity, [&](int) { return output; }).count;
    const FeaturesView padded = wanted_part(output, job);
    for (int row = count; output.zero_padded && row < output.capacity; ++row) {
      padded.keypoints[row] = {};
      write_row(padded, row, {{}, {0, 0, 0, 0}});
    }
  }

  static void write_row(const FeaturesView& output, int row, const Description& description) {
    const auto& [descriptor, shape] = description;
    if (output.descriptors != nullptr) output.descriptors[row] = descriptor;
    if (output.float_descriptors != nullptr) output.float_descriptors[row] = to_floats(descriptor);
    if (output.shapes != nullptr) output.shapes[row] = shape;
  }

  void describe_rows(const Plan& plan, const HostArrays& arrays, const Keypoint* keypoints,
                     int count, const FeaturesView& output) {
    if (!takes_descriptors(output) && output.shapes == nullptr) return;
    for_each_chunk(count, [&](int /*chunk*/, int begin, int end) {
      for (int row = begin; row < end; ++row) {
        write_row(output, row,
                  sift::reads_grids(plan.options)
                      ? describe_through_grids(isa_, plan, arrays.pyramid, keypoints[row],
                                               takes_descriptors(output))
                      : Description{cpu::describe(isa_, plan, arrays.pyramid, keypoints[row]), {}});
      }
    });
  }

  InstructionSet isa_ = instruction_set();
  sift::FilterBank filters_;
  ThreadPool pool_;
  std::vector<TileBuilder> tiles_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Options& options, int threads) {
  return std::make_unique<CpuStages>(options, threads);
}

}  // namespace cudasift::cpu
