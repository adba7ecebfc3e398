#include "python/cluster.hpp"

#include <cstring>

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/require.hpp"
#include "collection/pair_worker.hpp"
#include "collection/settings.hpp"

namespace cudasift::python {
namespace {

using namespace collection;

template <class Row>
nb::bytes packed(const std::vector<Row>& rows) {
  static_assert(std::is_trivially_copyable_v<Row>);
  return nb::bytes(rows.data(), rows.size() * sizeof(Row));
}

template <class Row>
std::vector<Row> unpacked(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  require(bytes.size() % sizeof(Row) == 0,
          "the cluster's machines have different releases of cudasift");
  std::vector<Row> rows(bytes.size() / sizeof(Row));
  if (!rows.empty()) std::memcpy(static_cast<void*>(rows.data()), bytes.data(), bytes.size());
  return rows;
}

nb::tuple packed(const PairImage& image) {
  return nb::make_tuple(packed(image.features.keypoints), packed(image.features.descriptors),
                        packed(image.features.shapes), packed(std::vector{image.camera}));
}

PairImage unpacked_image(nb::handle image) {
  return {{unpacked<Keypoint>(image[0]), unpacked<Descriptor>(image[1]), unpacked<Shape>(image[2])},
          unpacked<Camera>(image[3]).at(0)};
}

nb::tuple packed(const PairRules& rules, const Tile& tile) {
  nb::dict given;
  for (const auto& [pair, matches] : tile.given) given[nb::int_(pair)] = packed(matches);
  return nb::make_tuple(packed(std::vector{rules}), packed(tile.images), packed(tile.pairs), given);
}

Tile unpacked_tile(nb::handle request) {
  Tile tile{unpacked<int>(request[1]), unpacked<SetPair>(request[2])};
  for (const auto [pair, matches] : nb::cast<nb::dict>(request[3]))
    tile.given[nb::cast<int>(pair)] = unpacked<Match>(matches);
  return tile;
}

nb::tuple packed(const TileResult& result) {
  nb::list verified;
  for (const auto& [pair, matches, model, inliers] : result.verified) {
    verified.append(
        nb::make_tuple(pair, packed(matches), packed(std::vector{model}), packed(inliers)));
  }
  return nb::make_tuple(packed(result.match_counts), verified);
}

TileResult unpacked_result(nb::handle reply) {
  TileResult result{unpacked<int>(reply[0]), {}};
  for (const nb::handle pair : nb::cast<nb::list>(reply[1])) {
    result.verified.push_back({nb::cast<int>(pair[0]), unpacked<Match>(pair[1]),
                               unpacked<TwoViewModel>(pair[2]).at(0), unpacked<Match>(pair[3])});
  }
  return result;
}

// Returns `call()` with the GIL held. An exception of Python's must not outlive that.
auto in_python(const auto& call) {
  const nb::gil_scoped_acquire locked;
  try {
    return call();
  } catch (const nb::python_error& error) {
    throw Error(nb::str(error.value()).c_str());
  }
}

auto without_gil(const auto& call) {
  const nb::gil_scoped_release unlocked;
  return call();
}

// The other end: one device's worth of the work. Any thread may call it.
class ClusterWorker {
 public:
  ClusterWorker(const Settings& settings, std::size_t memory_limit, Device device, int threads)
      : device_(device), threads_(threads) {
    visit_settings(extraction_, parsing_from(settings));
    extraction_.options.memory_limit = memory_limit;
  }

  // Returns the features or, for a bad file, the error's text.
  nb::object extract(const nb::tuple& request) {
    std::vector bytes = unpacked<std::uint8_t>(request[0]);
    const auto page = nb::cast<std::optional<int>>(request[1]);
    const std::vector mask = unpacked<std::uint8_t>(request[2]);
    const int width = nb::cast<int>(request[3]);
    const MaskView view = mask.empty()
                              ? MaskView{}
                              : MaskView{mask.data(), width, static_cast<int>(mask.size() / width)};
    constexpr std::string_view kName = "the file";
    try {
      return packed({without_gil([&] {
                       const ImageFile file(std::move(bytes), std::string(kName));
                       return dispatcher().extract({file, page, Turn::as_stored,
                                                    extraction_.white_level,
                                                    extraction_.black_level, view});
                     }),
                     {}});
    } catch (const FileError& error) {
      return nb::str(error.what() + kName.size() + std::strlen(": "));
    } catch (const InvalidArgument& error) {
      return nb::str(error.what());
    }
  }

  // `load(image)` gives what the other end's `load` did.
  nb::tuple run(const nb::tuple& request, const nb::callable& load) {
    const PairRules rules = unpacked<PairRules>(request[0]).at(0);
    const Tile tile = unpacked_tile(request);
    const auto source = [&](int image) {
      return in_python([&] { return unpacked_image(load(image)); });
    };
    return packed(without_gil([&] { return worker_for(rules)->run(tile, source); }));
  }

 private:
  FileDispatcher& dispatcher() {
    const std::lock_guard lock(mutex_);
    if (!dispatcher_)
      dispatcher_.emplace(extraction_.options, std::vector{device_}, DispatcherOptions{},
                          DecodingOptions{threads_});
    return *dispatcher_;
  }

  // A job compares sketches, if at all, before it verifies.
  std::shared_ptr<PairWorker> worker_for(const PairRules& rules) {
    const std::lock_guard lock(mutex_);
    if (!pairs_ || verifies_ != rules.fitting.has_value()) {
      pairs_.reset();
      pairs_ = std::make_shared<PairWorker>(rules, device_, extraction_.options.memory_limit);
      verifies_ = rules.fitting.has_value();
    }
    return pairs_;
  }

  FileExtraction extraction_;
  const Device device_;
  const int threads_;
  std::mutex mutex_;
  std::optional<FileDispatcher> dispatcher_;
  std::shared_ptr<PairWorker> pairs_;
  bool verifies_ = false;
};

}  // namespace

PythonCluster::PythonCluster(nb::handle remote)
    : remote_(remote),
      threads_(nb::cast<int>(remote.attr("threads"))),
      is_on_gpus_(nb::cast<bool>(remote.attr("on_gpus"))) {}

// A tile's images travel with it, so it is never as small as a local CPU's.
int PythonCluster::tile_side(const PairRules& rules) const {
  constexpr int kLeast = 4;
  return std::max(PairWorker::tile_side(rules, is_on_gpus_), kLeast);
}

Features PythonCluster::extract(const FileRequest& request) {
  const MaskView& mask = request.mask;
  const std::size_t mask_bytes =
      mask.data != nullptr ? std::size_t{1} * mask.width * mask.height : 0;
  return in_python([&] {
    const nb::object reply = remote_.attr("extract")(
        nb::make_tuple(packed(std::get<ImageFile>(request.file).bytes()), request.page,
                       nb::bytes(mask.data, mask_bytes), mask.width));
    if (nb::isinstance<nb::str>(reply)) throw Error(nb::cast<std::string>(reply));
    return unpacked_image(reply).features;
  });
}

TileResult PythonCluster::run(const PairRules& rules, const Tile& tile, const ImageSource& source) {
  return in_python([&] {
    const nb::object load = nb::cpp_function(
        [&](int image) { return packed(without_gil([&] { return source(image); })); });
    return unpacked_result(
        remote_.attr("run")(packed(rules, tile), rules.fitting.has_value(), tile.images, load));
  });
}

void bind_cluster_worker(nb::module_& module) {
  module.def("extraction_settings", &settings);
  nb::class_<ClusterWorker>(module, "ClusterWorker")
      .def(nb::init<const Settings&, std::size_t, Device, int>())
      .def("extract", &ClusterWorker::extract)
      .def("run", &ClusterWorker::run);
}

}  // namespace cudasift::python
