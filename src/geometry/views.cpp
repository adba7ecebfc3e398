#include <cudasift/estimator.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>

#include "base/rows.hpp"
#include "runtime/headed_buffer.hpp"

namespace cudasift {
namespace {

constexpr const char* kModelNames[] = {"translation", "rigid",       "similarity", "affine",
                                       "homography",  "fundamental", "essential"};
constexpr const char* kVerdictNames[] = {"none", "overlay", "planar_or_panoramic", "uncalibrated",
                                         "calibrated"};

template <class Enumeration, std::size_t N>
const char* name_in(const char* const (&names)[N], Enumeration value, const char* type) {
  const auto index = static_cast<std::size_t>(value);
  require(index < N, static_cast<int>(value), " is no ", type);
  return names[index];
}

std::size_t model_bytes(int size) { return round_up(size * sizeof(TwoViewModel), kAlignment); }

}  // namespace

const char* name(Model model) { return name_in(kModelNames, model, "model"); }
const char* name(Verdict verdict) { return name_in(kVerdictNames, verdict, "verdict"); }

Model parse_model(std::string_view name) {
  std::string names;
  for (std::size_t i = 0; i < std::size(kModelNames); ++i) {
    if (name == kModelNames[i]) return static_cast<Model>(i);
    names += concat(i > 0 ? ", " : "", kModelNames[i]);
  }
  throw InvalidArgument(concat("model is '", name, "'; it must be one of ", names));
}

void Camera::validate() const {
  const bool is_unknown = fx == 0 && fy == 0 && cx == 0 && cy == 0;
  require(is_unknown || (is_known() && std::isfinite(fx + fy + cx + cy)), "a camera is (", fx, ", ",
          fy, ", ", cx, ", ", cy, "); it must be finite, with focal lengths above 0");
}

PointsView::PointsView(const std::vector<Keypoint>& keypoints)
    : data(reinterpret_cast<const float*>(keypoints.data())),
      rows(static_cast<int>(keypoints.size())),
      pitch(sizeof(Keypoint)),
      has_sizes(true) {}

PointsView::PointsView(const FeaturesView& features)
    : data(reinterpret_cast<const float*>(features.keypoints)),
      rows(features.capacity),
      pitch(sizeof(Keypoint)),
      memory(features.memory),
      status(features.counts != nullptr ? &features.counts->status : nullptr),
      count(features.counts != nullptr ? &features.counts->count : nullptr),
      has_sizes(true) {}

DeviceFits::DeviceFits(int size, int capacity, Device device, Memory memory)
    : size_(checked_rows(size, "a list of models")),
      capacity_(checked_rows(capacity, "a list of inlier flags")),
      buffer_(make_zero_headed_buffer(model_bytes(size), static_cast<std::size_t>(size) * capacity,
                                      device, memory)) {}

FitView DeviceFits::view() const noexcept {
  if (buffer_.data() == nullptr) return {nullptr, nullptr, 0, Memory::host, 0};
  return {buffer_.as<TwoViewModel>(), buffer_.as<std::uint8_t>() + model_bytes(size_), capacity_,
          buffer_.memory(), size_};
}

std::vector<Fit> DeviceFits::download(Stream stream) const {
  std::vector<TwoViewModel> models(size_);
  buffer_.read(models.data(), size_ * sizeof(TwoViewModel), 0, stream);
  std::vector<Fit> fits;
  for (const TwoViewModel& model : models) {
    require_no_overflow(model.status);
    const std::size_t offset = model_bytes(size_) + fits.size() * capacity_;
    std::vector<std::uint8_t>& flags = fits.emplace_back(Fit{model, {}}).inliers;
    if (!model.found()) continue;
    flags.resize(std::clamp(model.match_count, 0, capacity_));
    buffer_.read(flags.data(), flags.size(), offset, stream);
  }
  return fits;
}

std::optional<Fit> DeviceFit::download(Stream stream) const {
  Fit fit = std::move(fits_.download(stream).front());
  return fit.found() ? std::optional(std::move(fit)) : std::nullopt;
}

}  // namespace cudasift
