// The drop-in for cv::SIFT: OpenCV's types and errors around a ConventionalSift.

#include <cudasift/opencv.hpp>

#include <mutex>

#include "base/require.hpp"
#include "opencv/conventions.hpp"
#include "runtime/pages.hpp"

namespace cudasift {
namespace {

struct Parameters : opencv::Parameters {
  int descriptor_type;

  opencv::ConventionalSift make_sift() const {
    require(descriptor_type == CV_32F || descriptor_type == CV_8U, "descriptorType is ",
            descriptor_type, "; it must be CV_32F or CV_8U");
    return opencv::ConventionalSift(*this);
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
  explicit DropIn(const Parameters& parameters)
      : parameters_(parameters), sift_(parameters.make_sift()) {}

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
        features = sift_.find(image_view(pixels), mask_view(mask.getMat()), descriptors.needed());
        keypoints = to_opencv(features.keypoints);
      } else if (descriptors.needed()) {
        features.descriptors = sift_.describe(image_view(pixels), from_opencv(keypoints));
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
    with_opencv_errors([&] { sift_ = changed.make_sift(); });
    parameters_ = changed;
  }

  template <class Value>
  void set(Value opencv::Parameters::* member, Value value) {
    change([&](Parameters& parameters) { parameters.*member = value; });
  }

  mutable std::mutex mutex_;
  Parameters parameters_;
  opencv::ConventionalSift sift_;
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
    return cv::makePtr<DropIn>(Parameters{
        {nfeatures, nOctaveLayers, contrastThreshold, edgeThreshold, sigma, default_device()},
        descriptorType});
  });
}

}  // namespace cudasift
