#include <chrono>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cudasift/dispatcher.hpp>

#include "python/held.hpp"

namespace cudasift::python {
namespace {

using HeldDispatcher = Held<Dispatcher>;
using Future = std::shared_future<Features>;

Future submit(HeldDispatcher& self, const ImageView& image, const MaskView& mask, Address stream,
              const nb::object& arrays) {
  // A token stands in for the arrays, so that no lane ever needs the GIL.
  Request request{image, mask, std::make_shared<char>()};
  self.keep(arrays, [token = std::weak_ptr(request.owner)] { return token.expired(); });
  Dispatcher& dispatcher = self.shared();
  const nb::gil_scoped_release unlocked;
  return dispatcher.submit(std::move(request), as_stream(stream));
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
              int lanes, int queue_capacity) {
             new (self) HeldDispatcher(options, devices, DispatcherOptions{lanes, queue_capacity});
           })
      .def("submit", &submit)
      .def("cancel", [](HeldDispatcher& self) { self.shared().cancel(); })
      .def("report", [](HeldDispatcher& self) { return self.shared().report(); });
}

}  // namespace cudasift::python
