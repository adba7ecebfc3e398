#pragma once

// The library in OpenCV's types. Link cudasift::opencv.

#include <vector>

#include <opencv2/core/cuda.hpp>
#include <opencv2/features2d.hpp>

#include <cudasift/matcher.hpp>

namespace cudasift {

/// Stands in for `cv::SIFT`, and follows it where Extractor does not: positions are 0.25 px too
/// large, `nfeatures` keeps ties, the mask comes after the cap, and `compute` doubles the image
/// only for a keypoint of octave -1. Errors are `cv::Exception`s. Threads that share one object
/// take turns. Keep it between images, as it holds the workspace.
class CUDASIFT_API SIFT : public cv::SIFT {
 public:
  /// Both refuse `enable_precise_upscale`. Extractor gives true positions.
  static cv::Ptr<SIFT> create(int nfeatures = 0, int nOctaveLayers = 3,
                              double contrastThreshold = 0.04, double edgeThreshold = 10,
                              double sigma = 1.6, bool enable_precise_upscale = false);
  static cv::Ptr<SIFT> create(int nfeatures, int nOctaveLayers, double contrastThreshold,
                              double edgeThreshold, double sigma, int descriptorType,
                              bool enable_precise_upscale = false);

  /// By default the first GPU, or else the CPU with `cv::getNumThreads()` threads.
  virtual void setDevice(Device device) = 0;
  virtual Device getDevice() const = 0;

  // Not marked as overrides: cv::SIFT has these only from OpenCV 4.7 on.
  virtual void setNFeatures(int nfeatures) = 0;
  virtual int getNFeatures() const = 0;
  virtual void setNOctaveLayers(int nOctaveLayers) = 0;
  virtual int getNOctaveLayers() const = 0;
  virtual void setContrastThreshold(double contrastThreshold) = 0;
  virtual double getContrastThreshold() const = 0;
  virtual void setEdgeThreshold(double edgeThreshold) = 0;
  virtual double getEdgeThreshold() const = 0;
  virtual void setSigma(double sigma) = 0;
  virtual double getSigma() const = 0;
};

// Views borrow the matrix's memory. A type that does not fit throws InvalidArgument.

/// Pixels of any Depth; grey, BGR or BGRA.
CUDASIFT_API ImageView image_view(const cv::Mat& image, float white_level = 0);
CUDASIFT_API ImageView image_view(const cv::cuda::GpuMat& image, float white_level = 0);

/// `CV_8UC1`. An empty matrix is no mask.
CUDASIFT_API MaskView mask_view(const cv::Mat& mask);
CUDASIFT_API MaskView mask_view(const cv::cuda::GpuMat& mask);

/// `CV_8UC1`, one descriptor a row.
CUDASIFT_API DescriptorsView descriptors_view(const cv::Mat& descriptors);
CUDASIFT_API DescriptorsView descriptors_view(const cv::cuda::GpuMat& descriptors);

/// Both copy each field as it is. True positions stay true, and those of `cv::SIFT` stay 0.25 px
/// too large.
CUDASIFT_API std::vector<cv::KeyPoint> to_opencv(const std::vector<Keypoint>& keypoints);
CUDASIFT_API std::vector<Keypoint> from_opencv(const std::vector<cv::KeyPoint>& keypoints);

/// A `CV_8U` matrix that owns the rows. Move them in, and nothing is copied.
CUDASIFT_API cv::Mat to_opencv(std::vector<Descriptor> descriptors);

CUDASIFT_API std::vector<cv::DMatch> to_opencv(const std::vector<Match>& matches);
/// What `knnMatch` gives for k = 2: a neighbour that does not exist is left out.
CUDASIFT_API std::vector<std::vector<cv::DMatch>> to_opencv(
    const std::vector<Neighbours>& neighbours);

}  // namespace cudasift
