// The drop-in for cv::SIFT: OpenCV's conventions around an Extractor.

#include <cudasift/opencv.hpp>

#include <algorithm>
#include <climits>
#include <map>
#include <mutex>

#include <cudasift/extractor.hpp>

#include "base/require.hpp"
#include "runtime/pages.hpp"

namespace cudasift {
namespace {

// OpenCV halves the doubled image's coordinates, which leaves them this much too large.
constexpr float kDoublingShift = 0.25F;
// Rows beyond the cap, for those that tie with the last: mostly one extremum's other angles.
constexpr int kRoomForTies = 32;

struct Parameters {
  int nfeatures;
  int layers;
  double contrast_threshold;
  double edge_threshold;
  double sigma;
  int descriptor_type;
  Device device;

  Options options() const {
    return {layers, static_cast<float>(contrast_threshold), static_cast<float>(edge_threshold),
            static_cast<float>(sigma)};
  }

  void validate() const {
    options().validate();
    require(descriptor_type == CV_32F || descriptor_type == CV_8U, "descriptorType is ",
            descriptor_type, "; it must be CV_32F or CV_8U");
  }
};

// Calls `visit(name, member)` for each value that cv::SIFT keeps in a cv::FileStorage.
template <class Visit>
void for_each_stored(Parameters& parameters, Visit visit) {
  visit("nfeatures", parameters.nfeatures);
  visit("nOctaveLayers", parameters.layers);
  visit("contrastThreshold", parameters.contrast_threshold);
  visit("edgeThreshold", parameters.edge_threshold);
  visit("sigma", parameters.sigma);
  visit("descriptorType", parameters.descriptor_type);
}

template <class Work>
auto with_opencv_errors(Work work) {
  try {
    return work();
  } catch (const InvalidArgument& error) {
    CV_Error(cv::Error::StsBadArg, error.what());
  } catch (const OutOfMemory& error) {
    CV_Error(cv::Error::StsNoMem, error.what());
  } catch (const Error& error) {
    CV_Error(cv::Error::GpuApiCallError, error.what());
  }
}

void shift(std::vector<Keypoint>& keypoints, float by) {
  for (Keypoint& keypoint : keypoints) {
    keypoint.x += by;
    keypoint.y += by;
  }
}

template <class Predicate>
void keep_if(Features& features, Predicate passes) {
  const bool described = !features.descriptors.empty();
  std::size_t kept = 0;
  for (std::size_t row = 0; row < features.size(); ++row) {
    if (!passes(features.keypoints[row])) continue;
    features.keypoints[kept] = features.keypoints[row];
    if (described) features.descriptors[kept] = features.descriptors[row];
    ++kept;
  }
  features.keypoints.resize(kept);
  if (described) features.descriptors.resize(kept);
}

// Keeps the `count` strongest, and all that tie with the last of them.
void keep_strongest(Features& features, int count) {
  if (count <= 0 || features.size() <= static_cast<std::size_t>(count)) return;
  std::vector<float> responses;
  responses.reserve(features.size());
  for (const Keypoint& keypoint : features.keypoints) responses.push_back(keypoint.response);
  const auto last = responses.end() - count;
  std::nth_element(responses.begin(), last, responses.end());
  keep_if(features, [&](const Keypoint& keypoint) { return keypoint.response >= *last; });
}

void keep_on_mask(Features& features, const MaskView& mask) {
  if (mask.data == nullptr) return;
  keep_if(features, [&](const Keypoint& keypoint) {
    return mask.data[cvFloor(keypoint.y + 0.5F) * mask.pitch + cvFloor(keypoint.x + 0.5F)] != 0;
  });
}

// Whether assigning to `output` does just what creating it anew would.
bool would_be_replaced(cv::OutputArray output, const cv::Mat& rows) {
  if (!output.isMat() || output.fixedType() || output.fixedSize()) return false;
  const cv::Mat& present = output.getMatRef();
  return present.allocator == nullptr &&
         (present.size() != rows.size() || present.type() != rows.type());
}

void deliver(const cv::Mat& bytes, int type, cv::OutputArray output) {
  constexpr double kRowsPerTask = 2048;
  if (type == CV_8U && would_be_replaced(output, bytes)) {
    output.getMatRef() = bytes;
    return;
  }
  output.create(bytes.rows, bytes.cols, type);
  if (bytes.empty()) return;
  const cv::Mat rows = output.getMat();
  prefer_huge_pages_if_mapped(rows.data, rows.rows * rows.step);
  const auto convert = [&](const cv::Range& part) {
    bytes.rowRange(part).convertTo(rows.rowRange(part), type);
  };
  cv::parallel_for_({0, bytes.rows}, convert, bytes.rows / kRowsPerTask);
}

class DropIn final : public SIFT {
 public:
  explicit DropIn(const Parameters& parameters) : parameters_(parameters) { parameters.validate(); }

  void detectAndCompute(cv::InputArray image, cv::InputArray mask,
                        std::vector<cv::KeyPoint>& keypoints, cv::OutputArray descriptors,
                        bool use_provided_keypoints) override {
    with_opencv_errors([&] {
      const cv::Mat pixels = image.getMat();
      require(!pixels.empty() && pixels.depth() == CV_8U,
              "image is empty, or its depth is not CV_8U");
      const std::lock_guard turn(mutex_);
      Features features;
      if (!use_provided_keypoints) {
        features = find(image_view(pixels), mask_view(mask.getMat()), descriptors.needed());
        keypoints = to_opencv(features.keypoints);
      } else if (descriptors.needed()) {
        features.descriptors = describe(image_view(pixels), from_opencv(keypoints));
      }
      if (descriptors.needed()) {
        deliver(to_opencv(std::move(features.descriptors)), parameters_.descriptor_type,
                descriptors);
      }
    });
  }

  int descriptorSize() const override { return kDescriptorBytes; }
  int descriptorType() const override { return get().descriptor_type; }
  int defaultNorm() const override { return cv::NORM_L2; }

  void setDevice(Device device) override { set(&Parameters::device, device); }
  Device getDevice() const override { return get().device; }
  void setNFeatures(int nfeatures) override { set(&Parameters::nfeatures, nfeatures); }
  int getNFeatures() const override { return get().nfeatures; }
  void setNOctaveLayers(int layers) override { set(&Parameters::layers, layers); }
  int getNOctaveLayers() const override { return get().layers; }
  void setContrastThreshold(double value) override { set(&Parameters::contrast_threshold, value); }
  double getContrastThreshold() const override { return get().contrast_threshold; }
  void setEdgeThreshold(double value) override { set(&Parameters::edge_threshold, value); }
  double getEdgeThreshold() const override { return get().edge_threshold; }
  void setSigma(double sigma) override { set(&Parameters::sigma, sigma); }
  double getSigma() const override { return get().sigma; }

  void read(const cv::FileNode& node) override {
    change([&](Parameters& parameters) {
      for_each_stored(parameters, [&](const char* name, auto& value) {
        if (!node[name].empty()) node[name] >> value;
      });
    });
  }

  void write(cv::FileStorage& storage) const override {
    if (!storage.isOpened()) return;
    storage << "name" << getDefaultName();
    Parameters parameters = get();
    for_each_stored(parameters, [&](const char* name, auto value) { storage << name << value; });
  }

 private:
  Parameters get() const {
    const std::lock_guard turn(mutex_);
    return parameters_;
  }

  template <class Edit>
  void change(Edit edit) {
    const std::lock_guard turn(mutex_);
    Parameters changed = parameters_;
    edit(changed);
    with_opencv_errors([&] { changed.validate(); });
    parameters_ = changed;
    extractors_.clear();
  }

  template <class Value>
  void set(Value Parameters::* member, Value value) {
    change([&](Parameters& parameters) { parameters.*member = value; });
  }

  int cap_with_room_for_ties() const {
    const int wanted = parameters_.nfeatures;
    return wanted > 0 && wanted <= INT_MAX - kRoomForTies ? wanted + kRoomForTies : 0;
  }

  Extractor& extractor(bool doubled, int cap) {
    Options options = parameters_.options();
    options.double_image = doubled;
    options.max_features = cap;
    return extractors_.try_emplace({doubled, cap}, options, parameters_.device).first->second;
  }

  Features find(const ImageView& image, const MaskView& mask, bool described) {
    require(mask.data == nullptr || (mask.width >= image.width && mask.height >= image.height),
            "mask is ", mask.width, "x", mask.height, "; the image is ", image.width, "x",
            image.height);
    const auto strongest = [&](int cap) {
      Extractor& sift = extractor(true, cap);
      Features features = described ? sift.extract(image) : Features{sift.detect(image), {}};
      keep_strongest(features, parameters_.nfeatures);
      return features;
    };
    const int cap = cap_with_room_for_ties();
    Features features = strongest(cap);
    // Ties fill all the room, as in a drawn pattern, so there may be more of them.
    if (cap > 0 && features.size() == static_cast<std::size_t>(cap)) features = strongest(0);
    shift(features.keypoints, kDoublingShift);
    keep_on_mask(features, mask);
    return features;
  }

  std::vector<Descriptor> describe(const ImageView& image, std::vector<Keypoint> keypoints) {
    // To OpenCV a packed 0 is octave 0, layer 0; to Extractor it names no level. Neither reads
    // this.
    constexpr int kOffsetBit = 1 << 16;
    bool doubled = false;
    for (Keypoint& keypoint : keypoints) {
      const auto octave = static_cast<std::int8_t>(keypoint.octave & 0xFF);
      const int layer = keypoint.octave >> 8 & 0xFF;
      require(octave >= -1 && layer <= parameters_.layers + 2, "keypoint ",
              &keypoint - keypoints.data(), " is in octave ", +octave, ", layer ", layer,
              ", which does not exist");
      doubled = doubled || octave == -1;
      keypoint.octave |= kOffsetBit;
    }
    if (keypoints.empty()) return {};
    if (doubled) shift(keypoints, -kDoublingShift);
    return extractor(doubled, cap_with_room_for_ties()).describe(image, keypoints);
  }

  mutable std::mutex mutex_;
  Parameters parameters_;
  std::map<std::pair<bool, int>, Extractor> extractors_;  // By doubling and cap; at most three.
};

Device default_device() {
  const Device device = Device::automatic();
  return device.is_cuda() ? device : Device::cpu(cv::getNumThreads());
}

}  // namespace

cv::Ptr<SIFT> SIFT::create(int nfeatures, int nOctaveLayers, double contrastThreshold,
                           double edgeThreshold, double sigma, bool enable_precise_upscale) {
  return create(nfeatures, nOctaveLayers, contrastThreshold, edgeThreshold, sigma, CV_32F,
                enable_precise_upscale);
}

cv::Ptr<SIFT> SIFT::create(int nfeatures, int nOctaveLayers, double contrastThreshold,
                           double edgeThreshold, double sigma, int descriptorType,
                           bool enable_precise_upscale) {
  if (enable_precise_upscale) {
    CV_Error(cv::Error::StsNotImplemented,
             "enable_precise_upscale is not supported; cudasift::Extractor gives true positions");
  }
  return with_opencv_errors([&] {
    return cv::makePtr<DropIn>(Parameters{nfeatures, nOctaveLayers, contrastThreshold,
                                          edgeThreshold, sigma, descriptorType, default_device()});
  });
}

}  // namespace cudasift
