// COLMAP itself on our databases. scripts/install-colmap brings the version that these need.

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <gmock/gmock.h>
#include <opencv2/core.hpp>

#include <cudasift/features.hpp>

#include "colmap/project.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class RealColmapOnCpu : public testing::Test, protected Project {
 protected:
  void SetUp() override {
    if (run_command({"sh", "-c", "colmap help"}).out.find("COLMAP 3.10") == std::string::npos) {
      GTEST_SKIP() << "COLMAP 3.10 is not on PATH; see scripts/install-colmap";
    }
  }

  // Runs the commands that the program prints, with no descriptors left to match again.
  void reconstruct(const std::vector<std::string>& arguments) {
    const Outcome ours = run(arguments);
    ASSERT_EQ(ours.status, 0) << ours.err;
    texts("DELETE FROM descriptors");
    const Outcome theirs = run_command({"sh", "-ec", ours.out.substr(ours.out.find("\nmkdir "))});
    ASSERT_EQ(theirs.status, 0) << theirs.err;
    analysis_ = run_command({"colmap", "model_analyzer", "--path", folder / "it's a-sparse/0"}).err;
  }

  double analysed(const std::string& label) const {
    return std::stod(analysis_.substr(analysis_.find(label + ": ")).substr(label.size() + 2));
  }

 private:
  std::string analysis_;
};

TEST_F(RealColmapOnCpu, SlowReconstructsFromAllPairs) {
  add_views(4, "day 1/\"café\" ");
  reconstruct({"--max-features=600", "--share-cameras=all"});
  EXPECT_EQ(analysed("Registered images"), 4);
  EXPECT_GT(analysed("Points"), 300);
  EXPECT_LT(analysed("Mean reprojection error"), 0.3);
}

TEST_F(RealColmapOnCpu, SlowReconstructsFromSomePairsWhateverTheNames) {
  add_views(3, "a/");
  add("b/3 x.jpg", jpeg(room_view(3)));
  add("b/4 x.jpg", jpeg(room_view(4)));
  reconstruct({"--max-features=600", "--pairs=sequence", "--neighbours=2", "--no-loops",
               "--share-cameras=all"});
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 7);
  EXPECT_EQ(number("SELECT count(*) FROM two_view_geometries WHERE rows > 100"), 7);
  EXPECT_EQ(analysed("Registered images"), 5);
  EXPECT_LT(analysed("Mean reprojection error"), 0.3);
}

TEST_F(RealColmapOnCpu, SlowGoesOnWithADatabaseThatColmapMadeAndAddedTo) {
  const auto colmap = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "colmap");
    arguments.insert(arguments.end(), {"--database_path", database});
    ASSERT_EQ(run_command(arguments).status, 0);
  };
  colmap({"database_creator"});
  const Tags tags{"A", 0, 43, 0, 0, {{47, 8, 400}}};
  for (const int step : {0, 2}) add(std::to_string(step) + ".jpg", jpeg(room_view(step), tags));
  ASSERT_EQ(run().status, 0);
  for (const int step : {1, 3}) add(std::to_string(step) + ".jpg", jpeg(room_view(step), tags));
  colmap({"feature_extractor", "--image_path", images, "--SiftExtraction.use_gpu", "0"});
  const std::vector<std::string> before = contents();

  add("4.jpg", jpeg(room_view(4), tags));
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(contents(), testing::IsSupersetOf(before));
  // Image 1 has our descriptors, and image 3 COLMAP's.
  EXPECT_GT(number("SELECT rows FROM two_view_geometries WHERE pair_id = 2147483647 + 3"), 300);
  reconstruct({});
  EXPECT_EQ(analysed("Registered images"), 5);
}

TEST_F(RealColmapOnCpu, SlowFindsTheSameImagesAndScenePoints) {
  add("day 1/l'été \"6\".jpg", jpeg(photograph(), {"A", 6, 0, 8, 500, {{-33.875, 151.25, 40}}}));
  ASSERT_EQ(run({"--pairs=none"}).status, 0);
  const auto facts = [&] {
    return texts(
        "SELECT name || ' ' || model || ' ' || width || ' ' || height || ' ' || "
        "coordinate_system FROM images, cameras, pose_priors");
  };
  const auto our_facts = facts();
  const auto our_position = blob<double>("SELECT position FROM pose_priors");
  const auto our_camera = blob<double>("SELECT params FROM cameras");
  const auto ours = blob<cv::Vec4f>("SELECT data FROM keypoints");
  const auto our_descriptors = blob<Descriptor>("SELECT data FROM descriptors");

  database = folder / "theirs.db";
  ASSERT_EQ(run_command({"colmap", "feature_extractor", "--database_path", database, "--image_path",
                         images, "--SiftExtraction.use_gpu", "0"})
                .status,
            0);
  const auto near = testing::DoubleNear(1e-3);
  EXPECT_EQ(our_facts, facts());
  EXPECT_THAT(our_position,
              testing::Pointwise(near, blob<double>("SELECT position FROM pose_priors")));
  EXPECT_THAT(our_camera, testing::Pointwise(near, blob<double>("SELECT params FROM cameras")));

  // Theirs are x, y and the matrix scale * [cos, -sin, sin, cos].
  const auto theirs = blob<cv::Vec6f>("SELECT data FROM keypoints");
  const auto their_descriptors = blob<Descriptor>("SELECT data FROM descriptors");
  cv::Point2d offsets;
  double distances = 0;
  double paired = 0;
  for (std::size_t t = 0; t < theirs.size(); ++t) {
    const cv::Point2d place(theirs[t][0], theirs[t][1]);
    const cv::Point2d axis(theirs[t][2], theirs[t][4]);
    const auto twin = std::find_if(ours.begin(), ours.end(), [&](const cv::Vec4f& k) {
      return std::hypot(k[0] - place.x, k[1] - place.y) < 0.7 &&
             cv::norm(k[2] * cv::Point2d(std::cos(k[3]), std::sin(k[3])) - axis) < 0.2 * k[2];
    });
    if (twin == ours.end()) continue;
    offsets += cv::Point2d((*twin)[0], (*twin)[1]) - place;
    distances += cv::norm(our_descriptors[twin - ours.begin()], their_descriptors[t]);
    ++paired;
  }
  EXPECT_GT(paired, 0.6 * theirs.size());
  EXPECT_LT(cv::norm(offsets) / paired, 0.03);
  EXPECT_LT(distances / paired, 80);  // Plain SIFT would be 180 away.
  std::printf("%.0f of COLMAP's %zu keypoints are ours too, %.3f px off on average\n", paired,
              theirs.size(), cv::norm(offsets) / paired);
}

TEST_F(RealColmapOnCpu, SlowReconstructsTheFountainAsWellAsFromItsOwnFeatures) {
  if (!has_data_folder()) GTEST_SKIP() << "CUDASIFT_DATA is not set";
  images = data_file("fountain");
  reconstruct({"--share-cameras=all"});
  EXPECT_LE(number("SELECT max(rows) FROM keypoints"), 13'000);
  EXPECT_EQ(analysed("Registered images"), 11);
  EXPECT_GE(analysed("Points"), 14'036);
  EXPECT_LE(analysed("Mean reprojection error"), 0.28);
}

}  // namespace
}  // namespace cudasift::test
