#include <cudasift/opencv.hpp>

#include "base/require.hpp"

namespace cudasift {
namespace {

// What a cv::Mat and a cv::cuda::GpuMat have in common.
struct Matrix {
  Matrix(const cv::Mat& host, const char* argument)
      : data(host.data),
        width(host.cols),
        height(host.rows),
        pitch(host.step[0]),
        type(host.type()),
        memory(Memory::host) {
    require(host.dims <= 2, argument, " has ", host.dims, " dimensions; it must have 2");
  }

  explicit Matrix(const cv::cuda::GpuMat& device)
      : data(device.data),
        width(device.cols),
        height(device.rows),
        pitch(device.step),
        type(device.type()),
        memory(Memory::device) {}

  bool empty() const { return width == 0 || height == 0; }

  const std::uint8_t* data;
  int width;
  int height;
  std::size_t pitch;
  int type;
  Memory memory;
};

Depth depth_of(int type) {
  switch (CV_MAT_DEPTH(type)) {
    case CV_8U:
      return Depth::u8;
    case CV_16U:
      return Depth::u16;
    case CV_16S:
      return Depth::i16;
    case CV_32S:
      return Depth::i32;
    case CV_32F:
      return Depth::f32;
    default:
      throw InvalidArgument(concat("image is ", cv::typeToString(type),
                                   "; its depth must be CV_8U, CV_16U, CV_16S, CV_32S or CV_32F"));
  }
}

Channels channels_of(int type) {
  switch (CV_MAT_CN(type)) {
    case 1:
      return Channels::grey;
    case 3:
      return Channels::bgr;
    case 4:
      return Channels::bgra;
    default:
      throw InvalidArgument(
          concat("image has ", CV_MAT_CN(type), " channels; it must have 1, 3 or 4"));
  }
}

void require_bytes(const Matrix& matrix, const char* argument) {
  if (matrix.type == CV_8UC1) return;
  throw InvalidArgument(
      concat(argument, " is ", cv::typeToString(matrix.type), "; it must be CV_8UC1"));
}

ImageView as_image(const Matrix& image, float white_level) {
  return {image.data,  image.width,          image.height,
          image.pitch, depth_of(image.type), channels_of(image.type),
          white_level, image.memory};
}

MaskView as_mask(const Matrix& mask) {
  if (mask.empty()) return {};
  require_bytes(mask, "mask");
  return {mask.data, mask.width, mask.height, mask.pitch, mask.memory};
}

DescriptorsView as_descriptors(const Matrix& descriptors) {
  if (descriptors.empty()) return {};
  require_bytes(descriptors, "descriptors");
  DescriptorsView view(descriptors.data, descriptors.height);
  view.width = descriptors.width;
  view.pitch = descriptors.pitch;
  view.memory = descriptors.memory;
  return view;
}

}  // namespace

ImageView image_view(const cv::Mat& image, float white_level) {
  return as_image({image, "image"}, white_level);
}

ImageView image_view(const cv::cuda::GpuMat& image, float white_level) {
  return as_image(Matrix(image), white_level);
}

MaskView mask_view(const cv::Mat& mask) { return as_mask({mask, "mask"}); }
MaskView mask_view(const cv::cuda::GpuMat& mask) { return as_mask(Matrix(mask)); }

DescriptorsView descriptors_view(const cv::Mat& descriptors) {
  return as_descriptors({descriptors, "descriptors"});
}

DescriptorsView descriptors_view(const cv::cuda::GpuMat& descriptors) {
  return as_descriptors(Matrix(descriptors));
}

}  // namespace cudasift
