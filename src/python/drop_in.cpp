#include "opencv/conventions.hpp"
#include "python/held.hpp"

namespace cudasift::python {
namespace {

using opencv::ConventionalSift;
using HeldSift = Held<ConventionalSift>;

void create(HeldSift* self, int nfeatures, int layers, double contrast_threshold,
            double edge_threshold, double sigma, Device device) {
  new (self) HeldSift(
      opencv::Parameters{nfeatures, layers, contrast_threshold, edge_threshold, sigma, device});
}

FeatureMatrices find(HeldSift& self, const ImageView& image, const MaskView& mask, bool described) {
  const auto [features, owner] =
      adopt(self.use([&](ConventionalSift& sift) { return sift.find(image, mask, described); }));
  return matrices(*features, owner);
}

Matrix<std::uint8_t> describe_given(HeldSift& self, const ImageView& image, Address first,
                                    int rows) {
  return matrix<std::uint8_t>(self.use([&](ConventionalSift& sift) {
    return sift.describe(image, {pointer<Keypoint>(first), pointer<Keypoint>(first) + rows});
  }));
}

}  // namespace

void bind_drop_in(nb::module_& module) {
  nb::class_<HeldSift>(module, "ConventionalSift")
      .def("__init__", &create)
      .def("find", &find)
      .def("describe", &describe_given);
}

}  // namespace cudasift::python
