#include <algorithm>

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <cudasift/estimator.hpp>

#include "python/held.hpp"
#include "python/rows.hpp"

namespace cudasift::python {
namespace {

// Empty for points that are paired already.
using MaybeMatches = std::optional<RowsView>;

// One name for the calls of both classes.

Fit run(Estimator& estimator, const PointsView& a, const PointsView& b,
        const MaybeMatches& matches) {
  return (matches ? estimator.fit(a, b, matches->matches()) : estimator.fit(a, b)).value_or(Fit{});
}
Fit run(Verifier& verifier, const PointsView& a, const PointsView& b, const MaybeMatches& matches) {
  return matches ? verifier.verify(a, b, matches->matches()) : verifier.verify(a, b);
}

template <class... Arguments>
void enqueue(Estimator& estimator, const Arguments&... arguments) {
  estimator.fit_async(arguments...);
}
template <class... Arguments>
void enqueue(Verifier& verifier, const Arguments&... arguments) {
  verifier.verify_async(arguments...);
}

// Every form writes to zeroed memory: the models, and right behind them the inliers' flags.
FitView fits_at(Address output, int capacity, int size = 1) {
  return {pointer<TwoViewModel>(output),
          pointer<std::uint8_t>(output + size * sizeof(TwoViewModel)), capacity, Memory::host,
          size};
}

template <class Object>
void fit(Held<Object>& self, const PointsView& a, const PointsView& b, const MaybeMatches& matches,
         Address output) {
  const Fit result = self.use([&](Object& object) { return run(object, a, b, matches); });
  const FitView view = fits_at(output, 0);
  *view.model = static_cast<const TwoViewModel&>(result);
  std::copy(result.inliers.begin(), result.inliers.end(), view.inliers);
}

template <class Object>
void fit_async(Held<Object>& self, const PointsView& a, const PointsView& b,
               const MaybeMatches& matches, Address output, Address stream,
               const nb::object& arrays) {
  const FitView view = fits_at(output, matches ? matches->rows : a.rows);
  const auto pageable = [](const PointsView& points) {
    return points.memory == Memory::host ? points.rows : 0;
  };
  const auto reserve = [&](Object& object) {
    object.reserve(view.capacity, std::max(pageable(a), pageable(b)));
  };
  self.enqueue(as_stream(stream), arrays, reserve, [&](Object& object) {
    if (!matches) return enqueue(object, a, b, view, as_stream(stream));
    enqueue(object, a, b, matches->matches(), view, as_stream(stream));
  });
}

template <class Object>
void fit_pairs_async(Held<Object>& self, const FeatureSetsView& sets, const PairsView& pairs,
                     const MatchListsView& matches, Address output, Address stream,
                     const nb::object& arrays) {
  const auto reserve = [&](Object& object) {
    const std::size_t bytes_each = object.workspace_bytes(matches.capacity);
    object.reserve(matches.capacity, 0, pairs_at_once(pairs.size, bytes_each, object.device()));
  };
  self.enqueue(as_stream(stream), arrays, reserve, [&](Object& object) {
    enqueue(object, sets, pairs, matches, fits_at(output, matches.capacity, pairs.size),
            as_stream(stream));
  });
}

template <class Object>
nb::class_<Held<Object>> bind_calls(nb::module_& module, const char* name) {
  return nb::class_<Held<Object>>(module, name)
      .def("reserve",
           [](Held<Object>& self, int matches, int pairs) {
             self.use([&](Object& object) { object.reserve(matches, 0, pairs); });
           })
      .def("fit", &fit<Object>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("fit_async", &fit_async<Object>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg())
      .def("fit_pairs_async", &fit_pairs_async<Object>);
}

// The package views a model as doubles and as 32-bit words, and takes their places from here.
void bind_layout(nb::module_& module) {
  constexpr std::size_t kWord = 4;
  module.attr("MODEL_BYTES") = sizeof(TwoViewModel);
  module.attr("B_FROM_A_DOUBLE") = offsetof(TwoViewModel, b_from_a) / sizeof(double);
  module.attr("ESSENTIAL_DOUBLE") = offsetof(TwoViewModel, essential) / sizeof(double);
  module.attr("ROTATION_DOUBLE") = offsetof(TwoViewModel, rotation) / sizeof(double);
  module.attr("TRANSLATION_DOUBLE") = offsetof(TwoViewModel, translation) / sizeof(double);
  module.attr("PLANE_DOUBLE") = offsetof(TwoViewModel, plane) / sizeof(double);
  module.attr("MATCH_COUNT_WORD") = offsetof(TwoViewModel, match_count) / kWord;
  module.attr("INLIER_COUNT_WORD") = offsetof(TwoViewModel, inlier_count) / kWord;
  module.attr("RESIDUAL_WORD") = offsetof(TwoViewModel, residual) / kWord;
  module.attr("MODEL_STATUS_WORD") = offsetof(TwoViewModel, status) / kWord;
  module.attr("KIND_WORD") = offsetof(TwoViewModel, kind) / kWord;
  module.attr("VERDICT_WORD") = offsetof(TwoViewModel, verdict) / kWord;
}

}  // namespace

void bind_fitting(nb::module_& module) {
  bind_layout(module);
  module.def("model_number",
             [](std::string_view text) { return static_cast<int>(parse_model(text)); });
  module.def("model_name", [](int number) { return name(static_cast<Model>(number)); });
  module.def("verdict_name", [](int number) { return name(static_cast<Verdict>(number)); });
  module.def("check_camera", [](const std::array<float, 4>& camera) {
    Camera{camera[0], camera[1], camera[2], camera[3]}.validate();
  });
  nb::class_<PointsView>(module, "PointsView")
      .def("__init__", [](PointsView* self, const RowsView& rows, bool has_sizes,
                          const std::array<float, 4>& camera) {
        new (self) PointsView(rows.points(), {camera[0], camera[1], camera[2], camera[3]});
        self->has_sizes = has_sizes;
      });
  nb::class_<FitOptions>(module, "FitOptions")
      .def(nb::init<>())
      .def_rw("threshold", &FitOptions::threshold)
      .def_rw("hypotheses", &FitOptions::hypotheses)
      .def_rw("min_inliers", &FitOptions::min_inliers)
      .def_rw("seed", &FitOptions::seed);
  bind_calls<Estimator>(module, "Estimator")
      .def("__init__",
           [](Held<Estimator>* self, std::string_view model, const FitOptions& options,
              Device device) { new (self) Held<Estimator>(parse_model(model), options, device); });
  bind_calls<Verifier>(module, "Verifier").def(nb::init<const FitOptions&, Device>());
}

}  // namespace cudasift::python
