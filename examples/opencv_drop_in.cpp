// An OpenCV pipeline in which one line was changed: opencv_drop_in A B

#include <iostream>

#include <opencv2/imgcodecs.hpp>

#include <cudasift/opencv.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: opencv_drop_in A B");

  const cv::Ptr<cv::SIFT> sift = cudasift::SIFT::create();  // Was cv::SIFT::create().
  std::vector<cv::KeyPoint> keypoints_a, keypoints_b;
  cv::Mat descriptors_a, descriptors_b;
  sift->detectAndCompute(cv::imread(argv[1]), cv::noArray(), keypoints_a, descriptors_a);
  sift->detectAndCompute(cv::imread(argv[2]), cv::noArray(), keypoints_b, descriptors_b);

  std::vector<cv::DMatch> matches;
  cv::BFMatcher(cv::NORM_L2, true).match(descriptors_a, descriptors_b, matches);
  std::cout << matches.size() << " matches\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
