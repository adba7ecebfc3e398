#include <nanobind/stl/optional.h>

#include <cudasift/matcher.hpp>

#include "python/held.hpp"
#include "python/rows.hpp"

namespace cudasift::python {
namespace {

using HeldMatcher = Held<Matcher>;

struct GuidedPair {
  Guide guide;
  RowsView query_points;
  RowsView train_points;
};

// Returns `call(query, train)`, or with a guide `call(query, train, guide)`.
template <class Call>
auto with_input(const RowsView& query, const RowsView& train,
                const std::optional<GuidedPair>& guided, const Call& call) {
  if (!guided) return call(query.descriptors(), train.descriptors());
  return call(PlacedDescriptors(query.descriptors(), guided->query_points.points()),
              PlacedDescriptors(train.descriptors(), guided->train_points.points()), guided->guide);
}

Matrix<std::int32_t> match(HeldMatcher& self, const RowsView& query, const RowsView& train,
                           const std::optional<GuidedPair>& guided) {
  return matrix<std::int32_t>(self.use([&](Matcher& matcher) {
    return with_input(query, train, guided,
                      [&](const auto&... input) { return matcher.match(input...); });
  }));
}

Matrix<std::int32_t> neighbours(HeldMatcher& self, const RowsView& query, const RowsView& train) {
  return matrix<std::int32_t>(self.use([&](Matcher& matcher) {
    return matcher.neighbours(query.descriptors(), train.descriptors());
  }));
}

auto reserving_for(const RowsView& query, const RowsView& train) {
  return [&](Matcher& matcher) { matcher.reserve(query.rows, train.rows); };
}

void match_async(HeldMatcher& self, const RowsView& query, const RowsView& train,
                 const std::optional<GuidedPair>& guided, const RowsView& output, Address stream,
                 const nb::object& arrays) {
  self.enqueue(as_stream(stream), arrays, reserving_for(query, train), [&](Matcher& matcher) {
    with_input(query, train, guided, [&](const auto&... input) {
      matcher.match_async(input..., output.matches(), as_stream(stream));
    });
  });
}

void match_pairs_async(HeldMatcher& self, const FeatureSetsView& sets, const PairsView& pairs,
                       const std::optional<Guide>& guide, const MatchListsView& output,
                       Address stream, const nb::object& arrays) {
  const auto reserve = [&, rows = sets.capacity](Matcher& matcher) {
    const std::size_t bytes_each = matcher.workspace_bytes(rows, rows);
    matcher.reserve(rows, rows, pairs_at_once(pairs.size, bytes_each, matcher.device()));
  };
  self.enqueue(as_stream(stream), arrays, reserve, [&](Matcher& matcher) {
    if (guide) return matcher.match_async(sets, pairs, *guide, output, as_stream(stream));
    matcher.match_async(sets, pairs, output, as_stream(stream));
  });
}

void neighbours_async(HeldMatcher& self, const RowsView& query, const RowsView& train,
                      Address output, Address stream, const nb::object& arrays) {
  self.enqueue(as_stream(stream), arrays, reserving_for(query, train), [&](Matcher& matcher) {
    matcher.neighbours_async(query.descriptors(), train.descriptors(),
                             {pointer<Neighbours>(output), query.rows}, as_stream(stream));
  });
}

void bind_views(nb::module_& module) {
  nb::class_<RowsView>(module, "RowsView")
      .def(nb::init<Address, int, std::size_t, Address, bool>());
  nb::class_<Guide>(module, "Guide")
      .def("__init__", [](Guide* self, Address model, float threshold, bool on_gpu) {
        new (self) Guide{pointer<TwoViewModel>(model), threshold, memory_of(on_gpu)};
      });
  nb::class_<GuidedPair>(module, "GuidedPair").def(nb::init<Guide, RowsView, RowsView>());
  nb::class_<FeatureSetsView>(module, "FeatureSetsView")
      .def("__init__", [](FeatureSetsView* self, Address keypoints, Address descriptors,
                          Address counts, int capacity, int size, bool on_gpu, Address cameras) {
        new (self) FeatureSetsView{pointer<Keypoint>(keypoints),
                                   pointer<Descriptor>(descriptors),
                                   pointer<FeatureCounts>(counts),
                                   capacity,
                                   size,
                                   memory_of(on_gpu),
                                   pointer<Camera>(cameras)};
      });
  nb::class_<PairsView>(module, "PairsView")
      .def("__init__", [](PairsView* self, Address pairs, int size, bool on_gpu) {
        new (self) PairsView(pointer<SetPair>(pairs), size);
        self->memory = memory_of(on_gpu);
      });
  nb::class_<MatchListsView>(module, "MatchListsView")
      .def("__init__", [](MatchListsView* self, Address matches, Address counts, int capacity,
                          int size, bool on_gpu) {
        new (self) MatchListsView{pointer<Match>(matches), pointer<FeatureCounts>(counts), capacity,
                                  size, memory_of(on_gpu)};
      });
}

void bind_matcher(nb::module_& module) {
  nb::class_<MatchOptions>(module, "MatchOptions")
      .def(nb::init<>())
      .def_rw("ratio", &MatchOptions::ratio)
      .def_rw("mutual", &MatchOptions::mutual)
      .def_rw("symmetric", &MatchOptions::symmetric)
      .def_rw("max_distance", &MatchOptions::max_distance);
  nb::class_<HeldMatcher>(module, "Matcher")
      .def(nb::init<const MatchOptions&, Device>())
      .def("reserve",
           [](HeldMatcher& self, int query_rows, int train_rows, int pairs) {
             self.use([&](Matcher& matcher) { matcher.reserve(query_rows, train_rows, pairs); });
           })
      .def("match", &match, nb::arg(), nb::arg(), nb::arg().none())
      .def("neighbours", &neighbours)
      .def("match_async", &match_async, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg())
      .def("match_pairs_async", &match_pairs_async, nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg(), nb::arg())
      .def("neighbours_async", &neighbours_async);
}

}  // namespace

void bind_matching(nb::module_& module) {
  bind_views(module);
  bind_matcher(module);
}

}  // namespace cudasift::python
