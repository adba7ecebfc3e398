#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cudasift/error.hpp>
#include <cudasift/matcher.hpp>

#include "python/bindings.hpp"

namespace cudasift::python {
namespace {

void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const InvalidArgument& cause) {
    PyErr_SetString(PyExc_ValueError, cause.what());
  } catch (const FileError& cause) {
    // A file's name need not be UTF-8.
    PyErr_SetObject(PyExc_OSError, nb::steal(PyUnicode_DecodeFSDefault(cause.what())).ptr());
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

// The package views the library's structs as arrays of 32-bit words, and takes their shapes from
// here.
void bind_layouts(nb::module_& module) {
  constexpr std::size_t kWord = 4;
  module.attr("DESCRIPTOR_BYTES") = sizeof(Descriptor);
  module.attr("KEYPOINT_WORDS") = sizeof(Keypoint) / kWord;
  module.attr("OCTAVE_WORD") = offsetof(Keypoint, octave) / kWord;
  module.attr("SHAPE_WORDS") = sizeof(Shape) / kWord;
  module.attr("COUNTS_WORDS") = sizeof(FeatureCounts) / kWord;
  module.attr("COUNT_WORD") = offsetof(FeatureCounts, count) / kWord;
  module.attr("FOUND_WORD") = offsetof(FeatureCounts, found) / kWord;
  module.attr("STATUS_WORD") = offsetof(FeatureCounts, status) / kWord;
  module.attr("MATCH_WORDS") = sizeof(Match) / kWord;
  module.attr("NEIGHBOURS_WORDS") = sizeof(Neighbours) / kWord;
  static_assert(sizeof(FeatureCounts) == sizeof(Match),
                "padded matches keep their counts in a row");
}

}  // namespace
}  // namespace cudasift::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace cudasift::python;
  nb::set_leak_warnings(false);  // Daemon threads keep objects past the interpreter's end.
  module.attr("version") = CUDASIFT_VERSION;
  bind_errors(module);
  bind_devices(module);
  bind_layouts(module);
  bind_extractor(module);
  bind_drop_in(module);
  bind_files(module);
  bind_dispatcher(module);
  bind_matching(module);
  bind_fitting(module);
#ifdef CUDASIFT_HAS_COLLECTIONS
  bind_collections(module);
#endif
}
