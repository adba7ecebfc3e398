#include <nanobind/stl/string.h>

#include <cudasift/presets.hpp>

#include "python/held.hpp"
#include "python/rows.hpp"

namespace cudasift::python {
namespace {

using HeldMatcher = Held<Matcher>;

Matrix<std::int32_t> match(HeldMatcher& self, const DescriptorsView& query,
                           const DescriptorsView& train, const std::optional<Guide>& guide) {
  return matrix<std::int32_t>(self.use([&](Matcher& matcher) {
    return guide ? matcher.match(query, train, *guide) : matcher.match(query, train);
  }));
}

Matrix<std::int32_t> neighbours(HeldMatcher& self, const DescriptorsView& query,
                                const DescriptorsView& train) {
  return matrix<std::int32_t>(
      self.use([&](Matcher& matcher) { return matcher.neighbours(query, train); }));
}

auto reserving_for(const DescriptorsView& query, const DescriptorsView& train) {
  return [&](Matcher& matcher) { matcher.reserve(query.rows, train.rows); };
}

void match_async(HeldMatcher& self, const DescriptorsView& query, const DescriptorsView& train,
                 const std::optional<Guide>& guide, const RowsView& output, Address stream,
                 const nb::object& arrays) {
  self.enqueue(as_stream(stream), arrays, reserving_for(query, train), [&](Matcher& matcher) {
    if (guide)
      return matcher.match_async(query, train, *guide, output.matches(), as_stream(stream));
    matcher.match_async(query, train, output.matches(), as_stream(stream));
  });
}

void match_pairs_async(HeldMatcher& self, FeatureSetsView sets, Recipe recipe,
                       const PairsView& pairs, const std::optional<Guide>& guide,
                       const MatchListsView& output, Address stream, const nb::object& arrays) {
  sets.recipe = &recipe;
  const auto reserve = [&, rows = sets.capacity](Matcher& matcher) {
    const std::size_t bytes_each = matcher.workspace_bytes(rows, rows);
    matcher.reserve(rows, rows, pairs_at_once(pairs.size, bytes_each, matcher.device()));
  };
  self.enqueue(as_stream(stream), arrays, reserve, [&](Matcher& matcher) {
    if (guide) return matcher.match_async(sets, pairs, *guide, output, as_stream(stream));
    matcher.match_async(sets, pairs, output, as_stream(stream));
  });
}

void neighbours_async(HeldMatcher& self, const DescriptorsView& query, const DescriptorsView& train,
                      Address output, Address stream, const nb::object& arrays) {
  self.enqueue(as_stream(stream), arrays, reserving_for(query, train), [&](Matcher& matcher) {
    matcher.neighbours_async(query, train, {pointer<Neighbours>(output), query.rows},
                             as_stream(stream));
  });
}

void bind_match_views(nb::module_& module) {
  nb::class_<RowsView>(module, "RowsView")
      .def(nb::init<Address, int, std::size_t, Address, bool>());
  nb::class_<Guide>(module, "Guide")
      .def("__init__", [](Guide* self, Address model, float threshold, bool on_gpu) {
        new (self) Guide{pointer<TwoViewModel>(model), threshold, memory_of(on_gpu)};
      });
  nb::class_<Recipe>(module, "Recipe")
      .def(
          "__init__",
          [](Recipe* self, std::optional<bool> is_root, bool has_twins) {
            const DescriptorKind kind =
                is_root == true ? DescriptorKind::root_sift : DescriptorKind::sift;
            new (self) Recipe{is_root ? kind : DescriptorKind::unknown, false, has_twins};
          },
          nb::arg().none(), nb::arg());
  nb::class_<DescriptorsView>(module, "DescriptorsView")
      .def(
          "__init__",
          [](DescriptorsView* self, const RowsView& rows, const Recipe& recipe,
             const std::optional<RowsView>& points) {
            new (self) DescriptorsView(rows.descriptors());
            self->recipe = recipe;
            if (points) self->points = points->points();
            self->points.has_sizes = points.has_value();
          },
          nb::arg(), nb::arg(), nb::arg().none());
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
  nb::class_<Preset>(module, "Preset")
      .def("__init__",
           [](Preset* self, const std::string& name) { new (self) Preset(preset(name)); })
      .def_ro("extraction", &Preset::extraction)
      .def_ro("matching", &Preset::matching);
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
      .def("match_pairs_async", &match_pairs_async, nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("neighbours_async", &neighbours_async);
}

}  // namespace

void bind_matching(nb::module_& module) {
  bind_match_views(module);
  bind_matcher(module);
}

}  // namespace cudasift::python
