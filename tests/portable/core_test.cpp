// The CPU back ends, with no OpenCV: what a build for another processor must pass.

#include <cmath>
#include <cstdlib>
#include <random>

#include <cudasift/cudasift.hpp>

#include "package/grey_image.hpp"
#include "support/assertions.hpp"
#include "support/files.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

GreyImage random_blobs(int width, int height) {
  std::mt19937 random(1);
  std::vector<double> sum(width * height, 128);
  for (int blob = 0; blob < width * height / 60; ++blob) {
    const int centre_x = random() % width;
    const int centre_y = random() % height;
    const double sigma = 1.5 + random() % 20 / 10.0;
    const double peak = random() % 2 == 0 ? 60 : -60;
    for (int y = std::max(centre_y - 12, 0); y < std::min(centre_y + 13, height); ++y) {
      for (int x = std::max(centre_x - 12, 0); x < std::min(centre_x + 13, width); ++x) {
        const double distance = std::hypot(x - centre_x, y - centre_y) / sigma;
        sum[y * width + x] += peak * std::exp(-distance * distance / 2);
      }
    }
  }
  GreyImage image{width, height, {}};
  for (const double value : sum) image.pixels.push_back(std::clamp(value, 0.0, 255.0));
  return image;
}

GreyImage turned_clockwise(const GreyImage& image) {
  GreyImage turned{image.height, image.width, {}};
  for (int x = 0; x < image.width; ++x) {
    for (int y = image.height - 1; y >= 0; --y) {
      turned.pixels.push_back(image.pixels[y * image.width + x]);
    }
  }
  return turned;
}

Features extract(const ImageView& image, const Options& options = {}, int threads = 2) {
  return Extractor(options, Device::cpu(threads)).extract(image);
}

class Core : public testing::Test {
 protected:
  const GreyImage image = random_blobs(201, 157);
  const Features features = extract(image.view());
};

// CUDASIFT_REFERENCE names a PGM file, with another build's .npy for it beside it.
TEST(Reference, APhotographHasParityWithAnotherBuild) {
  const char* file = std::getenv("CUDASIFT_REFERENCE");
  if (file == nullptr) GTEST_SKIP() << "needs CUDASIFT_REFERENCE";
  const Features expected = read_npy(file + std::string(".npy"));
  ASSERT_GT(expected.size(), 1'000);
  EXPECT_TRUE(has_parity(extract(read_pgm(file).view()), expected));
}

TEST_F(Core, ThreadsAndTheDispatcherGiveTheSameBytes) {
  ASSERT_GT(features.size(), 200);
  for (const int threads : {1, 5})
    EXPECT_TRUE(same_bytes(extract(image.view(), {}, threads), features));
  Dispatcher dispatcher({}, {Device::cpu(1), Device::cpu(1)});
  for (auto& result : dispatcher.submit(std::vector(4, image.view()))) {
    EXPECT_TRUE(same_bytes(result.get(), features));
  }
}

TEST_F(Core, DeepPixelsHaveParity) {
  const std::vector<std::uint16_t> words(image.pixels.begin(), image.pixels.end());
  const std::vector<float> floats(image.pixels.begin(), image.pixels.end());
  for (const auto& [data, depth] :
       {std::pair<const void*, Depth>{words.data(), Depth::u16}, {floats.data(), Depth::f32}}) {
    const ImageView view{data, image.width, image.height, 0, depth, Channels::grey, 255};
    EXPECT_TRUE(has_parity(extract(view), features));
  }
}

TEST_F(Core, ACapKeepsTheBestAndGivenKeypointsGetTheirBytes) {
  Options options;
  options.max_features = 50;
  EXPECT_TRUE(same_bytes(sorted(extract(image.view(), options)), best(features, 50)));
  EXPECT_EQ(Extractor({}, Device::cpu()).describe(image.view(), features.keypoints),
            features.descriptors);
}

TEST_F(Core, MatchingEqualsBruteForce) {
  const Features other = extract(random_blobs(150, 150).view());
  const std::vector<Neighbours> found = Matcher({}, Device::cpu()).neighbours(features, other);
  ASSERT_EQ(found.size(), features.size());
  for (std::size_t query = 0; query < found.size(); ++query) {
    std::vector<std::pair<int, int>> ranking;
    for (const Descriptor& train : other.descriptors) {
      int square = 0;
      for (int i = 0; i < kDescriptorBytes; ++i) {
        const int difference = features.descriptors[query][i] - train[i];
        square += difference * difference;
      }
      ranking.emplace_back(square, ranking.size());
    }
    std::sort(ranking.begin(), ranking.end());
    ASSERT_THAT(found[query].train, testing::ElementsAre(ranking[0].second, ranking[1].second));
    ASSERT_EQ(found[query].distance[0], std::sqrt(static_cast<float>(ranking[0].first)));
  }
}

TEST_F(Core, AQuarterTurnIsRecovered) {
  const Features turned = extract(turned_clockwise(image).view());
  const std::vector<Match> matches = Matcher({}, Device::cpu()).match(features, turned);
  const auto fit = HomographyEstimator({}, Device::cpu()).homography(features, turned, matches);
  ASSERT_TRUE(fit);
  const auto& h = fit->b_from_a;
  for (const int x : {0, image.width - 1}) {
    for (const int y : {0, image.height - 1}) {
      const double w = h[6] * x + h[7] * y + h[8];
      EXPECT_NEAR((h[0] * x + h[1] * y + h[2]) / w, image.height - 1 - y, 0.5);
      EXPECT_NEAR((h[3] * x + h[4] * y + h[5]) / w, x, 0.5);
    }
  }
}

}  // namespace
}  // namespace cudasift::test
