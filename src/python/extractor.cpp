#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "core/require.hpp"
#include "python/held.hpp"
#include "python/resident_extractor.hpp"

namespace cudasift::python {
namespace {

using HeldExtractor = Held<ResidentExtractor>;

nb::tuple extract(HeldExtractor& self, const ImageView& image, const MaskView& mask,
                  bool described) {
  const auto [features, owner] = adopt(self.use([&](Extractor& extractor) {
    if (described) return extractor.extract(image, mask);
    return Features{extractor.detect(image, mask), {}};
  }));
  return matrices(*features, owner);
}

// `allocate(count)` gives the addresses of the caller's keypoints and descriptors.
void extract_into(HeldExtractor& self, const ImageView& image, const MaskView& mask, bool described,
                  const nb::callable& allocate, Address stream) {
  const auto allocate_view = [&](int count) {
    const nb::gil_scoped_acquire locked;
    const auto [keypoints, descriptors] = nb::cast<std::pair<Address, Address>>(allocate(count));
    return FeaturesView{pointer<Keypoint>(keypoints), pointer<Descriptor>(descriptors)};
  };
  self.use([&](ResidentExtractor& extractor) {
    extractor.extract_into(image, mask, described, allocate_view, as_stream(stream));
  });
}

// `output` takes the descriptors of every image, then their keypoints, then their counts.
void extract_async(HeldExtractor& self, const std::vector<std::pair<ImageView, MaskView>>& batch,
                   Address output, int capacity, Address handle, const nb::object& arrays) {
  Stream stream = as_stream(handle);
  const std::size_t rows = batch.size() * capacity;
  auto* descriptors = pointer<Descriptor>(output);
  auto* keypoints = reinterpret_cast<Keypoint*>(descriptors + rows);
  auto* counts = reinterpret_cast<FeatureCounts*>(keypoints + rows);
  self.enqueue(stream, arrays, [&](ResidentExtractor& extractor) {
    for (const auto& [image, mask] : batch) extractor.reserve_for(image, capacity);
    for (const auto& [image, mask] : batch) {
      extractor.extract_async(
          image, mask, {keypoints, descriptors, counts++, capacity, Memory::host, true}, stream);
      keypoints += capacity;
      descriptors += capacity;
    }
  });
}

nb::object describe(HeldExtractor& self, const ImageView& image, Address first, int rows) {
  const std::vector keypoints(pointer<Keypoint>(first), pointer<Keypoint>(first) + rows);
  return matrix<std::uint8_t>(
      self.use([&](Extractor& extractor) { return extractor.describe(image, keypoints); }));
}

void describe_async(HeldExtractor& self, const ImageView& image, Address keypoints, int rows,
                    Address descriptors, Address stream, const nb::object& arrays) {
  const FeaturesView features{pointer<Keypoint>(keypoints), pointer<Descriptor>(descriptors),
                              nullptr, rows};
  self.enqueue(as_stream(stream), arrays, [&](ResidentExtractor& extractor) {
    extractor.reserve_for(image, 0);
    extractor.describe_async(image, features, as_stream(stream));
  });
}

void bind_views(nb::module_& module) {
  nb::class_<ImageView>(module, "ImageView")
      .def("__init__", [](ImageView* self, Address data, int width, int height, std::size_t pitch,
                          int depth, int channels, float white_level, bool on_gpu) {
        new (self) ImageView{pointer<void>(data),
                             width,
                             height,
                             pitch,
                             static_cast<Depth>(depth),
                             static_cast<Channels>(channels),
                             white_level,
                             memory_of(on_gpu)};
      });
  nb::class_<MaskView>(module, "MaskView")
      .def(nb::init<>())
      .def("__init__", [](MaskView* self, Address data, int width, int height, std::size_t pitch,
                          bool on_gpu) {
        new (self) MaskView{pointer<std::uint8_t>(data), width, height, pitch, memory_of(on_gpu)};
      });
}

void bind_options(nb::module_& module) {
  const auto get_keep = [](const Options& options) {
    return options.keep == Keep::largest ? "largest" : "strongest";
  };
  const auto set_keep = [](Options& options, const char* text) {
    const std::string_view which = text;
    require(which == "strongest" || which == "largest", "keep is '", which,
            "'; it must be 'strongest' or 'largest'");
    options.keep = which == "largest" ? Keep::largest : Keep::strongest;
  };
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("layers", &Options::layers)
      .def_rw("contrast_threshold", &Options::contrast_threshold)
      .def_rw("edge_threshold", &Options::edge_threshold)
      .def_rw("sigma", &Options::sigma)
      .def_rw("max_features", &Options::max_features)
      .def_prop_rw("keep", get_keep, set_keep)
      .def_rw("double_image", &Options::double_image)
      .def_rw("upright", &Options::upright)
      .def_rw("root_sift", &Options::root_sift)
      .def_rw("memory_limit", &Options::memory_limit)
      .def("validate", &Options::validate);
}

}  // namespace

void bind_extractor(nb::module_& module) {
  bind_views(module);
  bind_options(module);
  module.def("default_capacity", &default_capacity);
  nb::class_<HeldExtractor>(module, "Extractor")
      .def(nb::init<const Options&, Device>())
      .def("reserve",
           [](HeldExtractor& self, int width, int height, int capacity) {
             self.use([&](Extractor& extractor) { extractor.reserve(width, height, capacity); });
           })
      .def("extract", &extract)
      .def("extract_into", &extract_into)
      .def("extract_async", &extract_async)
      .def("describe", &describe)
      .def("describe_async", &describe_async);
}

}  // namespace cudasift::python
