#include <algorithm>

#include <cudasift/homography.hpp>
#include <cudasift/matcher.hpp>

#include "python/held.hpp"

namespace cudasift::python {
namespace {

using HeldMatcher = Held<Matcher>;
using HeldEstimator = Held<HomographyEstimator>;

/// A matrix of the caller's. Padded features and padded matches both come with FeatureCounts.
struct RowsView {
  Address data;
  int rows;
  std::size_t pitch;
  Address counts;
  bool on_gpu;

  template <class Field>
  Field* of_counts(Field FeatureCounts::* field) const {
    return counts != 0 ? &(pointer<FeatureCounts>(counts)->*field) : nullptr;
  }

  template <class View, class Element>
  View view() const {
    View view(pointer<Element>(data), rows);
    view.pitch = pitch;
    view.memory = memory_of(on_gpu);
    view.status = of_counts(&FeatureCounts::status);
    return view;
  }

  DescriptorsView descriptors() const {
    auto result = view<DescriptorsView, void>();
    result.count = of_counts(&FeatureCounts::count);
    return result;
  }

  PointsView points() const { return view<PointsView, float>(); }

  MatchesView matches() const {
    return {pointer<Match>(data), of_counts(&FeatureCounts::count), rows, memory_of(on_gpu),
            of_counts(&FeatureCounts::status)};
  }
};

Matrix<std::int32_t> match(HeldMatcher& self, const RowsView& query, const RowsView& train) {
  return matrix<std::int32_t>(self.use(
      [&](Matcher& matcher) { return matcher.match(query.descriptors(), train.descriptors()); }));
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
                 const RowsView& output, Address stream, const nb::object& arrays) {
  self.enqueue(as_stream(stream), arrays, reserving_for(query, train), [&](Matcher& matcher) {
    matcher.match_async(query.descriptors(), train.descriptors(), output.matches(),
                        as_stream(stream));
  });
}

void neighbours_async(HeldMatcher& self, const RowsView& query, const RowsView& train,
                      Address output, Address stream, const nb::object& arrays) {
  self.enqueue(as_stream(stream), arrays, reserving_for(query, train), [&](Matcher& matcher) {
    matcher.neighbours_async(query.descriptors(), train.descriptors(),
                             {pointer<Neighbours>(output), query.rows}, as_stream(stream));
  });
}

// Both forms write the model, and right behind it the inliers' flags, to zeroed memory.
HomographyView homography_at(Address output, int capacity) {
  return {pointer<HomographyModel>(output), pointer<std::uint8_t>(output + sizeof(HomographyModel)),
          capacity};
}

void homography(HeldEstimator& self, const RowsView& a, const RowsView& b, const RowsView& matches,
                Address output) {
  const std::optional<Homography> fit = self.use([&](HomographyEstimator& estimator) {
    return estimator.homography(a.points(), b.points(), matches.matches());
  });
  if (!fit) return;
  const HomographyView view = homography_at(output, matches.rows);
  *view.model = static_cast<const HomographyModel&>(*fit);
  std::copy(fit->inliers.begin(), fit->inliers.end(), view.inliers);
}

void homography_async(HeldEstimator& self, const RowsView& a, const RowsView& b,
                      const RowsView& matches, Address output, Address stream,
                      const nb::object& arrays) {
  const auto reserve = [&](HomographyEstimator& estimator) {
    estimator.reserve(matches.rows, std::max(a.on_gpu ? 0 : a.rows, b.on_gpu ? 0 : b.rows));
  };
  self.enqueue(as_stream(stream), arrays, reserve, [&](HomographyEstimator& estimator) {
    estimator.homography_async(a.points(), b.points(), matches.matches(),
                               homography_at(output, matches.rows), as_stream(stream));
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
           [](HeldMatcher& self, int query_rows, int train_rows) {
             self.use([&](Matcher& matcher) { matcher.reserve(query_rows, train_rows); });
           })
      .def("match", &match)
      .def("neighbours", &neighbours)
      .def("match_async", &match_async)
      .def("neighbours_async", &neighbours_async);
}

void bind_estimator(nb::module_& module) {
  nb::class_<HomographyOptions>(module, "HomographyOptions")
      .def(nb::init<>())
      .def_rw("threshold", &HomographyOptions::threshold)
      .def_rw("hypotheses", &HomographyOptions::hypotheses)
      .def_rw("min_inliers", &HomographyOptions::min_inliers)
      .def_rw("seed", &HomographyOptions::seed);
  nb::class_<HeldEstimator>(module, "HomographyEstimator")
      .def(nb::init<const HomographyOptions&, Device>())
      .def("reserve",
           [](HeldEstimator& self, int matches) {
             self.use([&](HomographyEstimator& estimator) { estimator.reserve(matches); });
           })
      .def("homography", &homography)
      .def("homography_async", &homography_async);
}

}  // namespace

void bind_matching(nb::module_& module) {
  nb::class_<RowsView>(module, "RowsView")
      .def(nb::init<Address, int, std::size_t, Address, bool>());
  bind_matcher(module);
  bind_estimator(module);
}

}  // namespace cudasift::python
