#pragma once

// The private module behind the Python package. The package checks each array's type and layout,
// and passes it on as an address.

#include <cstdint>
#include <memory>
#include <utility>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <cudasift/features.hpp>

namespace cudasift::python {

namespace nb = nanobind;

void bind_extractor(nb::module_& module);
void bind_drop_in(nb::module_& module);
void bind_files(nb::module_& module);
void bind_dispatcher(nb::module_& module);
void bind_collections(nb::module_& module);
void bind_matching(nb::module_& module);
void bind_fitting(nb::module_& module);

using Address = std::uintptr_t;

template <class T>
T* pointer(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline Stream as_stream(Address handle) { return pointer<CUstream_st>(handle); }

inline Memory memory_of(bool on_gpu) { return on_gpu ? Memory::device : Memory::host; }

/// Gives `value` to Python, which frees it with the last array that views it.
template <class T>
std::pair<T*, nb::capsule> adopt(T value) {
  auto owned = std::make_unique<T>(std::move(value));
  nb::capsule owner(owned.get(), [](void* data) noexcept { delete static_cast<T*>(data); });
  return {owned.release(), std::move(owner)};
}

template <class Element>
using Matrix = nb::ndarray<nb::numpy, Element>;

/// A vector of structs as a NumPy matrix of their `Element`s, with no copy.
template <class Element, class Row>
Matrix<Element> matrix(const std::vector<Row>& rows, nb::handle owner) {
  return {const_cast<Row*>(rows.data()), {rows.size(), sizeof(Row) / sizeof(Element)}, owner};
}

template <class Element, class Row>
Matrix<Element> matrix(std::vector<Row>&& rows) {
  const auto [kept, owner] = adopt(std::move(rows));
  return matrix<Element>(*kept, owner);
}

/// The keypoints' rows, the descriptors, and the shapes if there are any.
using FeatureMatrices =
    std::tuple<Matrix<float>, Matrix<std::uint8_t>, std::optional<Matrix<float>>>;

inline FeatureMatrices matrices(const Features& features, nb::handle owner) {
  FeatureMatrices arrays{matrix<float>(features.keypoints, owner),
                         matrix<std::uint8_t>(features.descriptors, owner), std::nullopt};
  if (features.recipe.has_shapes) std::get<2>(arrays) = matrix<float>(features.shapes, owner);
  return arrays;
}

}  // namespace cudasift::python
