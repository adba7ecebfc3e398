#include <cudasift/opencv.hpp>

namespace cudasift {
namespace {

// Lets a cv::Mat own a vector's rows. Copying them would take about as long as the GPU's work.
class VectorOwner final : public cv::MatAllocator {
 public:
  static cv::Mat adopt(std::vector<Descriptor> descriptors) {
    // Never destroyed, as a static matrix may outlive any other static.
    static const VectorOwner* const kOwner = new VectorOwner;
    auto rows = std::make_unique<std::vector<Descriptor>>(std::move(descriptors));
    cv::Mat matrix(static_cast<int>(rows->size()), kDescriptorBytes, CV_8U, rows->data());
    matrix.u = new cv::UMatData(kOwner);
    matrix.u->data = matrix.u->origdata = matrix.data;
    matrix.u->size = matrix.total();
    matrix.u->userdata = rows.release();
    matrix.addref();
    return matrix;
  }

  void deallocate(cv::UMatData* block) const override {
    delete static_cast<std::vector<Descriptor>*>(block->userdata);
    delete block;
  }

  cv::UMatData* allocate(int dims, const int* sizes, int type, void* data, std::size_t* steps,
                         cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(dims, sizes, type, data, steps, access, usage);
  }

  bool allocate(cv::UMatData* block, cv::AccessFlag access,
                cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(block, access, usage);
  }
};

// OpenCV's matchers number their sets of train descriptors, and give a lone one 0.
constexpr int kTrainSet = 0;

}  // namespace

std::vector<cv::KeyPoint> to_opencv(const std::vector<Keypoint>& keypoints) {
  std::vector<cv::KeyPoint> result;
  result.reserve(keypoints.size());
  for (const Keypoint& k : keypoints) {
    result.emplace_back(k.x, k.y, k.size, k.angle, k.response, k.octave);
  }
  return result;
}

std::vector<Keypoint> from_opencv(const std::vector<cv::KeyPoint>& keypoints) {
  std::vector<Keypoint> result;
  result.reserve(keypoints.size());
  for (const cv::KeyPoint& k : keypoints) {
    result.push_back({k.pt.x, k.pt.y, k.size, k.angle, k.response, k.octave});
  }
  return result;
}

cv::Mat to_opencv(std::vector<Descriptor> descriptors) {
  if (descriptors.empty()) return cv::Mat(0, kDescriptorBytes, CV_8U);
  return VectorOwner::adopt(std::move(descriptors));
}

std::vector<cv::DMatch> to_opencv(const std::vector<Match>& matches) {
  std::vector<cv::DMatch> result;
  result.reserve(matches.size());
  for (const Match& match : matches) {
    result.emplace_back(match.query, match.train, kTrainSet, match.distance);
  }
  return result;
}

std::vector<std::vector<cv::DMatch>> to_opencv(const std::vector<Neighbours>& neighbours) {
  std::vector<std::vector<cv::DMatch>> result(neighbours.size());
  for (std::size_t query = 0; query < neighbours.size(); ++query) {
    const auto& [train, distance] = neighbours[query];
    for (std::size_t rank = 0; rank < train.size() && train[rank] >= 0; ++rank) {
      result[query].emplace_back(static_cast<int>(query), train[rank], kTrainSet, distance[rank]);
    }
  }
  return result;
}

}  // namespace cudasift
