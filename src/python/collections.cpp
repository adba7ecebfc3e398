#include <future>
#include <mutex>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "colmap/job.hpp"
#include "python/cluster.hpp"

namespace cudasift::python {
namespace {

namespace fs = std::filesystem;

// What a job has told of its images.
struct Log {
  std::vector<std::pair<fs::path, std::size_t>> features;
  std::vector<std::string> errors;
};

// Runs a job on a thread of its own, so that the caller's can answer signals and call back.
class Watcher final : public Progress {
 public:
  // `callback(stage, done, total)` may be None. What it or a signal raises cancels the job.
  template <class Job>
  auto run(const nb::object& callback, const Job& job) {
    auto result = std::async(std::launch::async, job);
    try {
      for (bool has_ended = false; !has_ended;) {
        has_ended = wait_a_moment(result);
        if (PyErr_CheckSignals() != 0) nb::raise_python_error();
        const auto [stage, done, total] = status();
        if (!callback.is_none() && stage != nullptr) callback(stage, done, total);
      }
    } catch (...) {
      goes_on_ = false;
      const nb::gil_scoped_release unlocked;
      result.wait();
      throw;
    }
    return result.get();
  }

  void stage_began(Stage stage, std::size_t total) override {
    constexpr std::array kNames{"extraction", "similarity", "matching"};
    const std::lock_guard lock(mutex_);
    status_ = {kNames.at(std::to_underlying(stage)), 0, total};
  }
  bool stage_advanced(std::size_t done) override {
    const std::lock_guard lock(mutex_);
    status_.done = done;
    return goes_on_;
  }
  void path_failed(const FileError& error) override { log.errors.emplace_back(error.what()); }
  void device_failed(const std::string& message) override { log.errors.emplace_back(message); }
  void image_ended(const ImageOutcome& outcome) override {
    if (outcome.kind == ImageOutcome::failed) log.errors.emplace_back(outcome.error);
    if (outcome.kind != ImageOutcome::done) return;
    std::size_t& features = log.features.emplace_back(outcome.image, 0).second;
    for (const PageOutcome& page : outcome.pages) features += page.features;
  }
  void extraction_ended(const ExtractionSummary& summary) override {
    for (const DeviceReport& report : summary.devices) {
      if (report.failure) device_failed(report.device.to_string() + " failed: " + *report.failure);
    }
  }

  Log log;

 private:
  struct Status {
    const char* stage = nullptr;
    std::size_t done = 0;
    std::size_t total = 0;
  };

  static bool wait_a_moment(const auto& result) {
    const nb::gil_scoped_release unlocked;
    return result.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready;
  }
  Status status() {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  std::mutex mutex_;
  Status status_;
  std::atomic<bool> goes_on_ = true;
};

std::pair<ColmapSummary, Log> run_job(const fs::path& folder,
                                      const std::optional<fs::path>& database,
                                      const ColmapOptions& options, const nb::object& callback,
                                      const nb::object& remote) {
  std::optional<PythonCluster> cluster;
  if (!remote.is_none()) cluster.emplace(remote);
  Watcher watcher;
  ColmapSummary summary = watcher.run(callback, [&] {
    return colmap::run_job(folder, database, options, watcher, cluster ? &*cluster : nullptr);
  });
  return {std::move(summary), std::move(watcher.log)};
}

Log extract_paths(const std::vector<fs::path>& paths, const fs::path& output, bool detect_only,
                  bool skip_done, const FileExtraction& extraction, const nb::object& callback) {
  Watcher watcher;
  watcher.run(callback, [&] {
    return extract_files(paths, {output, detect_only, skip_done}, extraction, &watcher);
  });
  return std::move(watcher.log);
}

// Binds a member that lies deeper in the struct, under a name of its own.
template <class Options, class Member>
void bind_member(nb::class_<Options>& type, const char* name, Member member) {
  using Value = std::remove_reference_t<decltype(member(std::declval<Options&>()))>;
  type.def_prop_rw(
      name, [=](Options& options) -> Value { return member(options); },
      [=](Options& options, const Value& value) { member(options) = value; });
}

void bind_job_options(nb::module_& module) {
  nb::class_<FileExtraction> files(module, "FileExtraction");
  files.def(nb::init<>())
      .def_rw("options", &FileExtraction::options)
      .def_rw("devices", &FileExtraction::devices)
      .def_rw("masks", &FileExtraction::masks)
      .def_rw("white_level", &FileExtraction::white_level)
      .def_rw("black_level", &FileExtraction::black_level)
      .def_rw("page", &FileExtraction::page);
  bind_member(files, "threads", [](FileExtraction& all) -> auto& { return all.decoding.threads; });

  nb::class_<ColmapOptions> scene(module, "ColmapOptions");
  scene.def(nb::init<>())
      .def_rw("extraction", &ColmapOptions::extraction)
      .def_rw("image_list", &ColmapOptions::image_list)
      .def_rw("prune", &ColmapOptions::prune)
      .def("adopt",
           [](ColmapOptions& all, const MatchOptions& preset) { all.pairs.adopt(preset); });
  using All = ColmapOptions;
  bind_member(scene, "pairs", [](All& all) -> auto& { return all.pairs.rule; });
  bind_member(scene, "neighbours", [](All& all) -> auto& { return all.pairs.neighbours; });
  bind_member(scene, "loops", [](All& all) -> auto& { return all.pairs.closes_loops; });
  bind_member(scene, "pair_list", [](All& all) -> auto& { return all.pairs.list; });
  bind_member(scene, "ratio", [](All& all) -> auto& { return all.pairs.matching.ratio; });
  bind_member(scene, "max_distance",
              [](All& all) -> auto& { return all.pairs.matching.max_distance; });
  bind_member(scene, "threshold", [](All& all) -> auto& { return all.pairs.threshold; });
  bind_member(scene, "guided", [](All& all) -> auto& { return all.pairs.is_guided; });
  bind_member(scene, "camera_model", [](All& all) -> auto& { return all.cameras.model; });
  bind_member(scene, "share_cameras", [](All& all) -> auto& { return all.cameras.sharing; });
  bind_member(scene, "camera_params", [](All& all) -> auto& { return all.cameras.parameters; });
}

void bind_summary(nb::module_& module) {
  nb::class_<Log>(module, "Log")
      .def_ro("features", &Log::features)
      .def_prop_ro("errors", [](const Log& log) {
        nb::typed<nb::list, nb::str> texts;
        // A file's name need not be UTF-8.
        for (const std::string& error : log.errors)
          texts.append(nb::steal(PyUnicode_DecodeFSDefault(error.c_str())));
        return texts;
      });
  nb::class_<ColmapSummary>(module, "ColmapSummary")
      .def_ro("is_finished", &ColmapSummary::is_finished)
      .def_ro("features", &ColmapSummary::features)
      .def("images",
           [](const ColmapSummary& summary) {
             return std::vector<fs::path>(std::from_range, summary.overlaps.images);
           })
      .def("groups", [](const ColmapSummary& summary) { return summary.overlaps.groups(); })
      .def("pairs", [](const ColmapSummary& summary) {
        std::vector<std::tuple<int, int, int, int>> pairs;
        pairs.reserve(summary.overlaps.pairs.size());
        for (const auto& [a, b, matches, inliers] : summary.overlaps.pairs)
          pairs.emplace_back(a, b, matches, inliers);
        return pairs;
      });
}

}  // namespace

void bind_collections(nb::module_& module) {
  bind_job_options(module);
  bind_summary(module);
  bind_cluster_worker(module);
  module.def("stored_colmap_options", &stored_colmap_options);
  module.def("run_job", &run_job, nb::arg("folder"), nb::arg("database").none(), nb::arg("options"),
             nb::arg("progress").none(), nb::arg("cluster").none());
  module.def("extract_paths", &extract_paths, nb::arg("paths"), nb::arg("output"),
             nb::arg("detect_only"), nb::arg("skip_done"), nb::arg("extraction"),
             nb::arg("progress").none());
}

}  // namespace cudasift::python
