#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cudasift/error.hpp>

#include "python/bindings.hpp"

namespace cudasift::python {
namespace {

void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const InvalidArgument& cause) {
    PyErr_SetString(PyExc_ValueError, cause.what());
  } catch (const OutOfMemory& cause) {
    PyErr_SetString(PyExc_MemoryError, cause.what());
  } catch (const Cancelled& cause) {
    const nb::object type = nb::module_::import_("concurrent.futures").attr("CancelledError");
    PyErr_SetString(type.ptr(), cause.what());
  }
}

void bind_errors(nb::module_& module) {
  nb::register_exception_translator(translate);
  const nb::exception<DeviceUnavailable> unavailable(module, "DeviceUnavailable",
                                                     PyExc_RuntimeError);
  const nb::exception<CudaError> failure(module, "CudaError", PyExc_RuntimeError);
}

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def_static("parse", &Device::parse)
      .def_static("cpu", &Device::cpu)
      .def_prop_ro("is_cuda", &Device::is_cuda)
      .def("__str__", &Device::to_string);
  module.def("cuda_devices", &cuda_devices, nb::call_guard<nb::gil_scoped_release>());
  module.def("built_with_cuda", &built_with_cuda);
}

}  // namespace
}  // namespace cudasift::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace cudasift::python;
  nb::set_leak_warnings(false);  // Daemon threads keep objects past the interpreter's end.
  module.attr("version") = CUDASIFT_VERSION;
  bind_errors(module);
  bind_devices(module);
  bind_extractor(module);
  bind_dispatcher(module);
  bind_matching(module);
}
