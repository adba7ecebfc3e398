#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include <cudasift/extractor.hpp>

namespace cudasift::python {

int default_capacity(int width, int height);

/// An extractor whose waiting call can leave its result on the GPU.
class ResidentExtractor : public Extractor {
 public:
  /// Gives the GPU memory for this many features.
  using Allocate = std::function<FeaturesView(int count)>;

  ResidentExtractor(const Options& options, Device device);

  /// Makes room for an enqueuing call with this many rows of output.
  void reserve_for(const ImageView& image, int rows);
  /// Waits, and drops no feature.
  void extract_into(const ImageView& image, const MaskView& mask, bool described,
                    const Allocate& allocate, Stream stream);

 private:
  /// Returns the count. The rows are in `result_` once `stream` has got there.
  int start(const ImageView& image, const MaskView& mask, bool described, Stream stream);
  FeatureCounts try_enqueued(const ImageView& image, const MaskView& mask, FeaturesView output,
                             Stream stream);
  int capacity_for(const ImageView& image, int rows) const;
  DeviceFeatures& room_for(int rows);

  const std::size_t limit_;
  int densest_ = 0;
  Buffer counts_;
  std::optional<DeviceFeatures> result_;
};

}  // namespace cudasift::python
