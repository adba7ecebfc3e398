// match_pair A.pgm B.pgm TRUTH.xml: succeeds if the pair's homography is the true one.

#include <cmath>
#include <complex>
#include <iostream>

#include <cudasift/cudasift.hpp>

#include "grey_image.hpp"

namespace {

using Matrix = std::array<double, 9>;

Matrix read_truth(const char* path) {
  std::ifstream file(path);
  for (std::string word; file >> word && word != "<data>";) continue;
  Matrix matrix{};
  for (double& entry : matrix) file >> entry;
  return matrix;
}

std::complex<double> project(const Matrix& h, double x, double y) {
  return std::complex(h[0] * x + h[1] * y + h[2], h[3] * x + h[4] * y + h[5]) /
         (h[6] * x + h[7] * y + h[8]);
}

// Type information must cross the border of a shared library.
bool errors_can_be_caught(cudasift::Extractor& sift) {
  try {
    sift.extract({});
  } catch (const cudasift::InvalidArgument&) {
    return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto first = cudasift::test::read_pgm(argv[1]);
  const auto second = cudasift::test::read_pgm(argv[2]);
  cudasift::Extractor sift;
  const cudasift::Features a = sift.extract(first.view());
  const cudasift::Features b = cudasift::Dispatcher().submit(second.view()).get();
  const auto fit =
      cudasift::HomographyEstimator().homography(a, b, cudasift::Matcher().match(a, b));
  if (!fit) return 1;

  const double x = first.width / 2.0;
  const double y = first.height / 2.0;
  const double error = std::abs(project(fit->b_from_a, x, y) - project(read_truth(argv[3]), x, y));
  std::cout << fit->inlier_count << " inliers on " << sift.device().to_string()
            << "; the centre is " << error << " px from the truth\n";
  return error < 2 && errors_can_be_caught(sift) ? 0 : 1;
}
