#pragma once

// The private module behind the Python package. The package checks each array's type and layout,
// and passes it on as an address.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <utility>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cudasift/features.hpp>

namespace cudasift::python {

namespace nb = nanobind;

void bind_extractor(nb::module_& module);
void bind_dispatcher(nb::module_& module);
void bind_matching(nb::module_& module);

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

/// A vector of structs as a NumPy matrix of their `Element`s, with no copy.
template <class Element, class Row>
nb::object matrix(const std::vector<Row>& rows, nb::handle owner) {
  const std::size_t shape[] = {rows.size(), sizeof(Row) / sizeof(Element)};
  return nb::cast(nb::ndarray<nb::numpy, Element>(const_cast<Row*>(rows.data()), 2, shape, owner));
}

template <class Element, class Row>
nb::object matrix(std::vector<Row>&& rows) {
  const auto [kept, owner] = adopt(std::move(rows));
  return matrix<Element>(*kept, owner);
}

/// The keypoints' rows and the descriptors.
inline nb::tuple matrices(const Features& features, nb::handle owner) {
  return nb::make_tuple(matrix<float>(features.keypoints, owner),
                        matrix<std::uint8_t>(features.descriptors, owner));
}

}  // namespace cudasift::python
