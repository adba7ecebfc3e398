#include <algorithm>

#include <nanobind/stl/function.h>
#include <nanobind/stl/vector.h>

#include <cudasift/extractor.hpp>

#include "base/require.hpp"
#include "extract/columns.hpp"
#include "extract/job.hpp"
#include "extract/view_jobs.hpp"
#include "python/held.hpp"

namespace cudasift::python {
namespace {

using HeldExtractor = Held<Extractor>;
using Batch = std::vector<std::pair<ImageView, MaskView>>;

int default_capacity(int width, int height) {
  return sift::capacity_for(make_plan({}, width, height));
}

// The rows that a padded result has by default.
int default_rows(const Options& options, int width, int height) {
  if (options.max_features > 0) return options.max_features;
  const int capacity = default_capacity(width, height);
  return options.tilts ? capacity_of_views(capacity) : capacity;
}

// The capacity to reserve for a result of so many rows.
int capacity_for_rows(const Options& options, int rows, int width, int height) {
  return std::max(default_capacity(width, height), options.tilts ? 0 : rows);
}

FeaturesView view_at(Address keypoints, Address descriptors, bool as_floats, int rows) {
  FeaturesView view{pointer<Keypoint>(keypoints), nullptr, nullptr, rows};
  if (as_floats) {
    view.float_descriptors = pointer<FloatDescriptor>(descriptors);
  } else {
    view.descriptors = pointer<Descriptor>(descriptors);
  }
  return view;
}

// A padded result has `max_features` rows by default, and its first call must not have to grow.
void reserve(HeldExtractor& self, int width, int height, int capacity, int images) {
  constexpr int kMostUseful = 4096;
  require(images >= 1, "images is ", images, "; it must be 1 or more");
  self.use([&](Extractor& extractor) {
    const int least =
        capacity_for_rows(extractor.options(), extractor.options().max_features, width, height);
    extractor.reserve_batch(std::vector<ImageSize>(std::min(images, kMostUseful), {width, height}),
                            capacity < 0 ? capacity : std::max(capacity, least));
  });
}

FeatureMatrices extract(HeldExtractor& self, const ImageView& image, const MaskView& mask,
                        bool described) {
  const auto [features, owner] = adopt(self.use([&](Extractor& extractor) {
    if (described) return extractor.extract(image, mask);
    if (!extractor.options().gives_shapes()) return Features{extractor.detect(image, mask), {}};
    // `detect` has nowhere to leave the shapes.
    Features whole = extractor.extract(image, mask);
    whole.descriptors = {};
    return whole;
  }));
  return matrices(*features, owner);
}

std::vector<FeatureMatrices> extract_batch(HeldExtractor& self, const Batch& batch) {
  std::vector<ImageView> images;
  std::vector<MaskView> masks;
  for (const auto& [image, mask] : batch) {
    images.push_back(image);
    masks.push_back(mask);
  }
  std::vector<FeatureMatrices> results;
  for (Features& each :
       self.use([&](Extractor& extractor) { return extractor.extract_batch(images, masks); })) {
    const auto [features, owner] = adopt(std::move(each));
    results.push_back(matrices(*features, owner));
  }
  return results;
}

KeypointColumns columns_at(Address numbers, Address octaves) {
  return {pointer<std::array<float, 5>>(numbers), pointer<std::int32_t>(octaves)};
}

// Moves the numbers to the start of the structs' own memory. NumPy would take several times as
// long.
void split_keypoints(Address structs, int count, Address octaves) {
  write_columns(pointer<Keypoint>(structs), count, columns_at(structs, octaves), Device::cpu(1),
                nullptr);
}

// The caller's arrays: for the keypoints' structs, their two columns, the descriptors and the
// shapes.
using Addresses = std::tuple<Address, Address, Address, Address, Address>;

void extract_into(HeldExtractor& self, const ImageView& image, const MaskView& mask, bool described,
                  bool as_floats, const std::function<Addresses(int count)>& allocate,
                  Address stream) {
  FeaturesView view{};
  KeypointColumns columns{};
  const auto allocate_view = [&](int count) {
    const auto [keypoints, numbers, octaves, descriptors, shapes] = allocate(count);
    columns = columns_at(numbers, octaves);
    view = view_at(keypoints, descriptors, as_floats, count);
    view.shapes = pointer<Shape>(shapes);
    return view;
  };
  self.use([&](Extractor& extractor) {
    if (described) {
      extractor.extract_into(image, mask, allocate_view, as_stream(stream));
    } else {
      extractor.detect_into(image, mask, allocate_view, as_stream(stream));
    }
    write_columns(view.keypoints, view.capacity, columns, extractor.device(), as_stream(stream));
  });
}

// `output` takes the descriptors of every image, then their keypoints, their shapes if the options
// give any, and their counts.
// Unless `may_widen`, it makes room for each image but not for many at once.
void extract_async(HeldExtractor& self, const Batch& batch, Address output, int capacity,
                   bool as_floats, bool may_widen, Address stream, const nb::object& arrays) {
  const std::size_t rows = batch.size() * capacity;
  const std::size_t descriptor_bytes = as_floats ? sizeof(FloatDescriptor) : sizeof(Descriptor);
  const Address keypoints = output + rows * descriptor_bytes;
  const Options& options = self.shared().options();
  const Address shapes = keypoints + rows * sizeof(Keypoint);
  auto* const counts =
      pointer<FeatureCounts>(shapes + (options.gives_shapes() ? rows * sizeof(Shape) : 0));
  std::vector<BatchEntry> entries;
  std::vector<ImageSize> sizes;
  int room = 0;
  for (const auto& [image, mask] : batch) {
    const std::size_t first = entries.size() * capacity;
    FeaturesView view = view_at(keypoints + first * sizeof(Keypoint),
                                output + first * descriptor_bytes, as_floats, capacity);
    view.counts = counts + entries.size();
    if (options.gives_shapes()) view.shapes = pointer<Shape>(shapes) + first;
    view.zero_padded = true;
    entries.push_back({image, mask, view});
    sizes.push_back({image.width, image.height});
    room = std::max(room, capacity_for_rows(options, capacity, image.width, image.height));
  }
  const auto reserve_all = [&](Extractor& extractor) {
    if (may_widen) return extractor.reserve_batch(sizes, room);
    for (const auto& [width, height] : sizes) extractor.reserve(width, height, room);
  };
  self.enqueue(as_stream(stream), arrays, reserve_all, [&](Extractor& extractor) {
    extractor.extract_batch_async(entries, as_stream(stream));
  });
}

// The views of `count` images that lie `stride` bytes apart, all with one mask.
Batch stacked(ImageView image, const MaskView& mask, int count, std::ptrdiff_t stride) {
  Batch batch;
  for (int index = 0; index < count;
       ++index, image.data = static_cast<const std::byte*>(image.data) + stride)
    batch.emplace_back(image, mask);
  return batch;
}

Matrix<std::uint8_t> describe(HeldExtractor& self, const ImageView& image, Address first,
                              int rows) {
  const std::vector keypoints(pointer<Keypoint>(first), pointer<Keypoint>(first) + rows);
  return matrix<std::uint8_t>(
      self.use([&](Extractor& extractor) { return extractor.describe(image, keypoints); }));
}

void describe_into(HeldExtractor& self, const ImageView& image, Address keypoints, int rows,
                   Address descriptors, bool as_floats, Address stream, const nb::object& arrays) {
  const FeaturesView features = view_at(keypoints, descriptors, as_floats, rows);
  self.enqueue(
      as_stream(stream), arrays, [](Extractor&) {},
      [&](Extractor& extractor) { extractor.describe_into(image, features, as_stream(stream)); });
}

void bind_enumerations(nb::module_& module) {
  // The depths have NumPy's names.
  nb::enum_<Depth>(module, "Depth")
      .value("uint8", Depth::u8)
      .value("uint16", Depth::u16)
      .value("float32", Depth::f32)
      .value("int16", Depth::i16)
      .value("int32", Depth::i32)
      .value("uint32", Depth::u32);
  nb::enum_<Channels>(module, "Channels")
      .value("grey", Channels::grey)
      .value("bgr", Channels::bgr)
      .value("rgb", Channels::rgb)
      .value("bgra", Channels::bgra)
      .value("rgba", Channels::rgba);
  nb::enum_<Status>(module, "Status", nb::is_arithmetic())
      .value("COMPLETE", Status::complete)
      .value("TRUNCATED", Status::truncated, "The output holds only the best `count` of `found`.")
      .value("OVERFLOW", Status::overflow, "The image has more features than were reserved for.");
}

void bind_views(nb::module_& module) {
  nb::class_<ImageView>(module, "ImageView")
      .def("__init__", [](ImageView* self, Address data, int width, int height, std::size_t pitch,
                          Depth depth, Channels channels, float white_level, float black_level,
                          bool on_gpu) {
        new (self)
            ImageView{pointer<void>(data), width,      height, pitch, depth, channels, white_level,
                      memory_of(on_gpu),   black_level};
      });
  nb::class_<MaskView>(module, "MaskView")
      .def(nb::init<>())
      .def("__init__", [](MaskView* self, Address data, int width, int height, std::size_t pitch,
                          bool on_gpu) {
        new (self) MaskView{pointer<std::uint8_t>(data), width, height, pitch, memory_of(on_gpu)};
      });
}

void bind_options(nb::module_& module) {
  const auto get_keep = [](const Options& options) -> const char* {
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
      .def_rw("one_per_pixel", &Options::one_per_pixel)
      .def_rw("root_sift", &Options::root_sift)
      .def_rw("memory_limit", &Options::memory_limit)
      .def_rw("pooling", &Options::pooling)
      .def_rw("affine_shapes", &Options::affine_shapes)
      .def_rw("tilts", &Options::tilts)
      .def_prop_ro("gives_shapes", &Options::gives_shapes)
      .def("default_rows", &default_rows)
      .def("validate", &Options::validate);
}

}  // namespace

void bind_extractor(nb::module_& module) {
  bind_enumerations(module);
  bind_views(module);
  bind_options(module);
  module.def("stacked", &stacked);
  module.def("split_keypoints", &split_keypoints);
  nb::class_<HeldExtractor>(module, "Extractor")
      .def(nb::init<const Options&, Device>())
      .def("reserve", &reserve)
      .def("extract", &extract)
      .def("extract_batch", &extract_batch)
      .def("extract_into", &extract_into)
      .def("extract_async", &extract_async)
      .def("describe", &describe)
      .def("describe_into", &describe_into);
}

}  // namespace cudasift::python
