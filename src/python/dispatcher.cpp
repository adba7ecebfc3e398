#include <chrono>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cudasift/file_dispatcher.hpp>

#include "python/held.hpp"

namespace cudasift::python {
namespace {

using HeldDispatcher = Held<FileDispatcher>;
using Future = std::shared_future<Features>;

// A token stands in for the arrays, so that no lane ever needs the GIL.
std::shared_ptr<const void> lend(HeldDispatcher& self, const nb::object& arrays) {
  auto token = std::make_shared<char>();
  self.keep(arrays, [watched = std::weak_ptr(token)] { return watched.expired(); });
  return token;
}

Future submit(HeldDispatcher& self, const ImageView& image, const MaskView& mask, Address stream,
              const nb::object& arrays) {
  Request request{image, mask, lend(self, arrays)};
  Dispatcher& dispatcher = self.shared();
  const nb::gil_scoped_release unlocked;
  return dispatcher.submit(std::move(request), as_stream(stream));
}

Future submit_file(HeldDispatcher& self, const std::variant<std::filesystem::path, ImageFile>& file,
                   std::optional<int> page, float white_level, float black_level,
                   const MaskView& mask, const nb::object& mask_array) {
  FileRequest request{file,        page, Turn::as_shown,        white_level,
                      black_level, mask, lend(self, mask_array)};
  FileDispatcher& dispatcher = self.shared();
  const nb::gil_scoped_release unlocked;
  return dispatcher.submit(std::move(request));
}

bool wait(const Future& future, double seconds) {
  return future.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

FeatureMatrices result(const Future& future) {
  const auto [kept, owner] = adopt(future);
  return matrices(kept->get(), owner);
}

}  // namespace

void bind_dispatcher(nb::module_& module) {
  nb::class_<Future>(module, "Future")
      .def("wait", &wait, nb::call_guard<nb::gil_scoped_release>())
      .def("result", &result);
  nb::class_<DeviceReport>(module, "DeviceReport")
      .def_ro("device", &DeviceReport::device)
      .def_ro("lanes", &DeviceReport::lanes)
      .def_ro("images", &DeviceReport::images)
      .def_ro("stripes", &DeviceReport::stripes)
      .def_ro("failure", &DeviceReport::failure);
  nb::class_<HeldDispatcher>(module, "Dispatcher")
      .def("__init__",
           [](HeldDispatcher* self, const Options& options, const std::vector<Device>& devices,
              int lanes, int queue_capacity, int threads) {
             new (self) HeldDispatcher(options, devices, DispatcherOptions{lanes, queue_capacity},
                                       DecodingOptions{threads});
           })
      .def("submit", &submit)
      .def("submit_file", &submit_file, nb::arg("file"), nb::arg("page").none(),
           nb::arg("white_level"), nb::arg("black_level"), nb::arg("mask"),
           nb::arg("mask_array").none())
      .def("useful_threads", [](HeldDispatcher& self) { return self.shared().useful_threads(); })
      .def("cancel", [](HeldDispatcher& self) { self.shared().cancel(); })
      .def("report", [](HeldDispatcher& self) { return self.shared().report(); });
}

}  // namespace cudasift::python
