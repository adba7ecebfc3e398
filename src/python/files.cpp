#include <algorithm>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cudasift/image_file.hpp>

#include "base/depth.hpp"
#include "io/formats.hpp"
#include "io/image_folder.hpp"
#include "python/bindings.hpp"

namespace cudasift::python {
namespace {

// The array keeps its Image alive.
nb::ndarray<nb::numpy> pixels_of(const Image& image) {
  const auto dtype =
      with_sample_type(image.depth(), [](auto zero) { return nb::dtype<decltype(zero)>(); });
  return {const_cast<void*>(image.view().data),
          {std::size_t{1} * image.height(), std::size_t{1} * image.width()},
          nb::find(image),
          {},
          dtype};
}

void from_bytes(ImageFile* self, const nb::bytes& bytes, const std::filesystem::path& name) {
  const auto* first = static_cast<const std::uint8_t*>(bytes.data());
  const auto* end = first + bytes.size();
  const nb::gil_scoped_release unlocked;
  new (self) ImageFile({first, end}, name);
}

// As for a folder on this machine, but by the names alone.
bool is_image_name(const std::filesystem::path& name) {
  const auto is_passed_over = [](const std::filesystem::path& part) {
    return part.native()[0] == '.' || io::is_thumbnail_folder(part);
  };
  return io::classify_name(name) == io::FileKind::image &&
         std::ranges::none_of(name, is_passed_over);
}

}  // namespace

void bind_files(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Image>(module, "Image")
      .def("pixels", &pixels_of)
      .def("view", &Image::view)
      .def("mask_with", &Image::mask_with);
  nb::class_<ImageFile>(module, "ImageFile")
      .def("__init__", &from_bytes)
      .def(nb::init<const std::filesystem::path&>(), unlocked)
      .def_prop_ro("pages", &ImageFile::pages)
      .def(
          "decode",
          [](const ImageFile& file, std::optional<int> page) { return file.decode(page); },
          nb::arg("page").none(), unlocked)
      .def("decode_mask", [](const ImageFile& file) { return file.decode_mask(); }, unlocked);
  module.def("image_formats", &image_formats);
  module.def("mask_names", &io::mask_names);
  module.def("is_image_name", &is_image_name);
}

}  // namespace cudasift::python
