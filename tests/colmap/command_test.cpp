// `cudasift colmap`, judged by the database that it leaves.

#include <csignal>

#include <gmock/gmock.h>
#include <tiffio.h>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <cudasift/colmap.hpp>

#include "colmap/connection.hpp"
#include "colmap/project.hpp"
#include "support/devices.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using testing::StartsWith;

class ColmapOn : public OnEachDevice, protected Project {};
CUDASIFT_SUITE_ON_EACH_DEVICE(ColmapOn);

class ColmapOnCpu : public testing::Test, protected Project {};

TEST_P(ColmapOn, StoresTheMutualMatchesOfEachPair) {
  add_views(3);
  add("blank.jpg", jpeg(cv::Mat1b(30, 40, 9)));
  const Outcome outcome = run({"--device", GetParam()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, StartsWith("6 pairs"));
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 6);
  EXPECT_EQ(number("SELECT count(*) FROM matches WHERE rows > 100"), 3);

  const auto first = blob<Descriptor>("SELECT data FROM descriptors WHERE image_id = 1");
  const auto third = blob<Descriptor>("SELECT data FROM descriptors WHERE image_id = 3");
  std::vector<int> expected;
  for (const Match& match : Matcher({0.85F, true, 351, true}, Device::cpu()).match(first, third)) {
    expected.insert(expected.end(), {match.query, match.train});
  }
  EXPECT_EQ(blob<int>("SELECT data FROM matches WHERE pair_id = 2147483647 * 1 + 3"), expected);
}

TEST_P(ColmapOn, StoresEachPairsGeometryInColmapsFrame) {
  add_views(3);
  add("blank.jpg", jpeg(cv::Mat1b(300, 400, 9)));
  const Outcome outcome =
      run({"--device", GetParam(), "--camera-model=SIMPLE_PINHOLE", "--camera-params=480,200,150"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex(
                  "3 verified pairs.*connected to nothing:\n  blank.jpg\n.*colmap mapper"));
  EXPECT_EQ(
      number(
          "SELECT count(*) FROM two_view_geometries WHERE config = 1 AND rows = 0 AND F IS NULL"),
      3);

  const std::string pair = " FROM two_view_geometries WHERE pair_id = 2147483647 * 1 + 3";
  EXPECT_EQ(number("SELECT config" + pair), 2);
  const auto a = blob<cv::Vec4f>("SELECT data FROM keypoints WHERE image_id = 1");
  const auto b = blob<cv::Vec4f>("SELECT data FROM keypoints WHERE image_id = 3");
  const auto inliers = blob<cv::Vec2i>("SELECT data" + pair);
  ASSERT_GT(inliers.size(), 100);
  const cv::Matx33d from_pixels = cv::Matx33d(480, 0, 200, 0, 480, 150, 0, 0, 1).inv();
  for (const cv::Matx33d& fundamental :
       {blob<cv::Matx33d>("SELECT F" + pair).at(0),
        from_pixels.t() * blob<cv::Matx33d>("SELECT E" + pair).at(0) * from_pixels}) {
    double distances = 0;
    for (const cv::Vec2i& match : inliers) {
      const cv::Vec3d line = fundamental * cv::Vec3d(a[match[0]][0], a[match[0]][1], 1);
      distances +=
          std::abs(line.dot({b[match[1]][0], b[match[1]][1], 1})) / std::hypot(line[0], line[1]);
    }
    EXPECT_LT(distances / inliers.size(), 0.3);
  }
}

TEST_P(ColmapOn, GuidedMatchingAddsInliersAndKeepsTheMatches) {
  add_views(3);
  ASSERT_EQ(run({"--device", GetParam()}).status, 0);
  const int plain = number("SELECT sum(rows) FROM two_view_geometries");
  const std::vector<std::string> matches = texts("SELECT hex(data) FROM matches");
  ASSERT_EQ(run({"--device", GetParam(), "--guided"}).status, 0);
  EXPECT_GT(number("SELECT sum(rows) FROM two_view_geometries"), plain);
  EXPECT_TRUE(texts("SELECT hex(data) FROM matches") == matches);
}

TEST_P(ColmapOn, ChoosesSimilarImagesAndClosesLoops) {
  for (int place = 0; place < 12; ++place) {
    const cv::Mat scene = blurred_noise({260, 200}, place % 6, 2);
    add(std::to_string(place) + ".jpg", jpeg(scene(cv::Rect(place / 6 * 20, 0, 240, 200))));
  }
  const char* verified =
      "SELECT pair_id % 2147483647 - pair_id / 2147483647 FROM two_view_geometries WHERE rows > 0";
  const std::vector<std::string> six_apart(6, "6");
  ASSERT_EQ(run({"--device", GetParam(), "--pairs=similar", "--neighbours=1"}).status, 0);
  EXPECT_EQ(texts(verified), six_apart);
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 6);

  database = folder / "sequence.db";
  EXPECT_TRUE(fails_in_one_line(
      run({"--device", GetParam(), "--pairs=sequence", "--neighbours=2", "--no-loops"}),
      {"nothing to reconstruct"}));
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 21);
  ASSERT_EQ(run({"--device", GetParam(), "--loops"}).status, 0);
  EXPECT_EQ(texts(verified), six_apart);
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 21 + 6);
}

TEST_F(ColmapOnCpu, ADateStampIsAWatermarkAndNothingToReconstruct) {
  for (const int seed : {1, 2}) {
    cv::Mat scene = blurred_noise({800, 600}, seed, 3);
    scene(cv::Rect(430, 555, 360, 40)) = 0;
    cv::putText(scene, "2019/07/24 18:35 Kx6", {436, 586}, cv::FONT_HERSHEY_DUPLEX, 0.9, 255, 2,
                cv::LINE_AA);
    add(std::to_string(seed) + ".jpg", jpeg(scene));
  }
  EXPECT_TRUE(fails_in_one_line(run(), {"nothing to reconstruct"}));
  EXPECT_EQ(number("SELECT config FROM two_view_geometries"), 7);
}

TEST_P(ColmapOn, GivesTheSameRowsOnAnyDevicesAndInLittleMemory) {
  add_views(7);
  const std::string device = GetParam();
  ASSERT_EQ(run({"--device", device}).status, 0);
  const std::vector<std::string> expected = contents();

  database = folder / "other.db";
  ASSERT_EQ(run({"--device", device + ',' + device, "--pairs", "none"}).status, 0);
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 0);
  EXPECT_TRUE(
      fails_in_one_line(run({"--device", device, "--memory-limit", "1K"}), {"--memory-limit"}));
  // Room for the workspaces, and not for the descriptors of all images.
  const int limit = 2 * 1200 * number("SELECT max(rows) FROM descriptors");
  const Outcome outcome =
      run({"--device", device + ',' + device, "--memory-limit", std::to_string(limit)});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contents() == expected);
}

TEST_F(ColmapOnCpu, SharesACameraWhereExifAndSizeAgree) {
  const cv::Mat pixels = blurred_noise({72, 48});
  add("1.jpg", jpeg(pixels, {"A", 0, 50, 0, 0, {}}));
  add("2.jpg", jpeg(pixels, {"B", 0, 0, 4, 240, {{-33.875, -70.5, -12.5}}}));
  add("3.jpg", jpeg(pixels, {"A", 6, 50, 0, 0, {{0, 0, 0}}}));
  add("4.jpg", jpeg(pixels, {"A", 0, 28, 0, 0, {}}));
  add("5.jpg", jpeg(pixels.t(), {"A", 0, 50, 0, 0, {}}));
  add("10.jpg", jpeg(pixels));
  add("11.jpg", jpeg(pixels));
  ASSERT_EQ(run({"--camera-model", "pinhole", "--pairs=none"}).status, 0);
  EXPECT_THAT(texts("SELECT camera_id FROM images ORDER BY image_id"),
              ElementsAre("1", "2", "1", "3", "4", "5", "6"));
  EXPECT_THAT(texts("SELECT model || prior_focal_length FROM cameras"),
              ElementsAre("11", "11", "11", "11", "10", "10"));
  for (const auto& [id, focal] : {std::pair("1", 100.0), {"2", 96}, {"5", 1.2 * 72}}) {
    EXPECT_THAT(blob<double>(std::string("SELECT params FROM cameras WHERE camera_id = ") + id),
                Pointwise(DoubleNear(1e-6), {focal, focal, 36.0, 24.0}));
  }
  // COLMAP 4 cannot convert a database that lacks the covariance.
  EXPECT_EQ(number("SELECT length(position_covariance) FROM pose_priors"), 9 * sizeof(double));
  EXPECT_THAT(texts("SELECT image_id FROM pose_priors"), ElementsAre("2"));
  EXPECT_THAT(blob<double>("SELECT position FROM pose_priors"),
              Pointwise(DoubleNear(1e-6), {-33.875, -70.5, -12.5}));

  database = folder / "other.db";
  ASSERT_EQ(run({"--camera-per-image", "--pairs=none"}).status, 0);
  EXPECT_EQ(number("SELECT count(*) FROM cameras WHERE model = 2 AND length(params) = 32"), 7);
}

TEST_F(ColmapOnCpu, SharesCamerasAsAskedAndTakesKnownParameters) {
  for (const char* name : {"a/1.jpg", "a/2.jpg", "b/1.jpg"})
    add(name, jpeg(blurred_noise({72, 48})));
  const auto cameras_with = [&](std::vector<std::string> arguments) {
    std::filesystem::remove(database);
    arguments.emplace_back("--pairs=none");
    EXPECT_EQ(run(arguments).status, 0);
    return texts("SELECT camera_id FROM images ORDER BY image_id");
  };
  EXPECT_THAT(cameras_with({"--share-cameras=folder"}), ElementsAre("1", "1", "2"));
  EXPECT_THAT(cameras_with({"--camera-params=90,35.5,24,-0.01"}), ElementsAre("1", "1", "1"));
  EXPECT_THAT(blob<double>("SELECT params FROM cameras WHERE prior_focal_length"),
              ElementsAre(90, 35.5, 24, -0.01));
  EXPECT_THAT(cameras_with({"--share-cameras=all"}), ElementsAre("1", "1", "1"));

  EXPECT_TRUE(fails_in_one_line(run({"--camera-model=OPENCV"}),
                                {"--camera-model SIMPLE_RADIAL, not OPENCV"}));
  EXPECT_TRUE(fails_in_one_line(run({"--camera-params=90,36"}), {"4 parameters, not 2"}));
  add("c.jpg", jpeg(blurred_noise({48, 72})));
  EXPECT_TRUE(fails_in_one_line(run(), {"c.jpg is 48x72", "a/1.jpg"}));
  EXPECT_EQ(run({"--share-cameras=none", "--camera-model=OPENCV", "--pairs=none"}).status, 0);
  EXPECT_THAT(texts("SELECT model FROM cameras"), ElementsAre("2", "4"));
}

TEST_F(ColmapOnCpu, TakesOnlyTheListedImages) {
  add_views(4, "day 1/");
  const std::string list =
      folder.add_file("list", "\xEF\xBB\xBF# Some\r\n.\\day 1\\2.jpg\r\nday 1/1.jpg\r\n");
  ASSERT_EQ(run({"--image-list", list}).status, 0);
  EXPECT_THAT(texts("SELECT name FROM images ORDER BY image_id"),
              ElementsAre("day 1/1.jpg", "day 1/2.jpg"));
  ASSERT_EQ(run({"--prune", "--image-list", folder.add_file("more", "day 1/0.jpg")}).status, 0);
  EXPECT_EQ(number("SELECT count(*) FROM two_view_geometries WHERE rows > 100"), 3);
  EXPECT_TRUE(fails_in_one_line(run({"--image-list", folder.add_file("bad", "\n9.jpg")}),
                                {"line 2", "9.jpg"}));
}

TEST_F(ColmapOnCpu, SlowChoosesByGpsOrSimilarityForALargeSet) {
  const cv::Mat pixels = blurred_noise({16, 16});
  for (int i = 0; i < 210; ++i) {
    add(std::to_string(i) + ".jpg",
        jpeg(pixels, {"", 0, 0, 0, 0, {{47 + i / 15 * 1e-4, 8 + i % 15 * 1e-4, 9}}}));
  }
  EXPECT_THAT(run().out, HasSubstr("(gps)"));
  EXPECT_THAT(number("SELECT count(*) FROM matches"),
              testing::AllOf(testing::Ge(210 * 25), testing::Le(210 * 55)));
  for (int i = 0; i < 30; ++i) add("z" + std::to_string(i) + ".jpg", jpeg(pixels));
  EXPECT_THAT(run().out, HasSubstr("(similar)"));
}

TEST_F(ColmapOnCpu, APositionWithNoAltitudeChoosesPairsButIsNoPrior) {
  const auto add_at = [&](const char* name, double latitude) {
    add(name, jpeg(blurred_noise({32, 32}), {"", 0, 0, 0, 0, {{latitude, 8, {}}}}));
  };
  add_at("1.jpg", 47);
  add_at("2.jpg", 48);
  ASSERT_EQ(run({"--pairs=none"}).status, 0);
  add_at("3.jpg", 47.01);
  add_at("4.jpg", 48.01);
  run({"--pairs=gps", "--neighbours=1"});
  EXPECT_THAT(texts("SELECT (pair_id / 2147483647) || (pair_id % 2147483647) FROM matches"),
              ElementsAre("13", "24"));
  EXPECT_EQ(number("SELECT count(*) FROM pose_priors"), 0);
}

TEST_F(ColmapOnCpu, ADatabaseWithTheSettingsOfTheFirstReleaseGoesOn) {
  add_views(2);
  ASSERT_EQ(run().status, 0);
  texts(
      "DELETE FROM cudasift_settings WHERE name IN ('--black-level', '--page', '--threshold', "
      "'mutual', 'symmetric')");
  add_views(3);
  EXPECT_TRUE(fails_in_one_line(run({"--black-level=9"}), {"--black-level 0, not 9"}));
  EXPECT_THAT(run().out, HasSubstr("2 pairs matched"));
}

TEST_F(ColmapOnCpu, AReleasedDatabaseKeepsItsRowsAndGoesOn) {
  if (!has_data_folder()) GTEST_SKIP() << "needs CUDASIFT_DATA";
  database = folder.add_file("released.db", read_file(data_file("released/scene.db")));
  for (const auto& photo : std::filesystem::directory_iterator(data_file("released/photos")))
    add(photo.path().filename(), read_file(photo));
  const std::vector<std::string> released = contents();
  add("new.jpg", jpeg(room_view(0)));
  const Outcome outcome = run();
  EXPECT_THAT(outcome.out, HasSubstr("3 verified pairs")) << outcome.err;
  EXPECT_EQ(number("SELECT max(rows) FROM keypoints"), 600);
  EXPECT_EQ(number("SELECT count(*) FROM two_view_geometries"), 6);
  EXPECT_THAT(contents(), testing::IsSupersetOf(released));
}

TEST_F(ColmapOnCpu, MatchesOnlyTheListedPairs) {
  add_views(3);
  EXPECT_TRUE(fails_in_one_line(run({"--pairs", "gps"}), {"GPS"}));
  ASSERT_EQ(run({"--pair-list", folder.add_file("list", "2.jpg 0.jpg")}).status, 0);
  EXPECT_THAT(texts("SELECT pair_id FROM matches"), ElementsAre("2147483650"));
  EXPECT_THAT(texts("SELECT pair_id FROM two_view_geometries WHERE rows > 100"),
              ElementsAre("2147483650"));
}

TEST_F(ColmapOnCpu, TakesAMaskAsStoredOrAsShown) {
  cv::Mat1b stored(300, 400, std::uint8_t{0});
  stored(cv::Rect(0, 0, 200, 150)) = 1;
  folder.add_image("masks/1.jpg.png", stored);
  add("1.jpg", jpeg(room_view(2), {"", 6, 0, 0, 0, {}}));
  for (int orientation = 5; orientation <= 8; ++orientation) {
    const std::string name = std::to_string(orientation) + ".jpg";
    const Tags tags{"", orientation, 0, 0, 0, {}};
    add(name, jpeg(room_view(2), tags));
    const cv::Mat shown = cv::imread(folder.add_file("mask.jpg", jpeg(255 * stored, tags)), 0);
    folder.add_image("masks/" + name + ".png", shown > 127);
  }
  ASSERT_EQ(run({"--mask", folder / "masks", "--pairs=none"}).status, 0);
  EXPECT_EQ(number("SELECT count(DISTINCT data) FROM keypoints"), 1);
  const auto keypoints = blob<cv::Vec4f>("SELECT data FROM keypoints");
  EXPECT_GT(keypoints.size(), 100);
  // The masks are among the stored options.
  EXPECT_EQ(run({"--pairs=none"}).status, 0);
  for (const cv::Vec4f& keypoint : keypoints) EXPECT_TRUE(keypoint[0] <= 200 && keypoint[1] <= 150);
}

TEST_F(ColmapOnCpu, TakesPixelsAsStoredUnderEveryOrientation) {
  const cv::Mat pixels = blurred_noise({160, 120});
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string name = std::to_string(orientation);
    add(name + ".jpg", jpeg(pixels, {"", orientation, 0, 0, 0, {}}));
    for (const auto& [suffix, depth] :
         {std::pair("a.tif", pixels), {"b.tif", cv::Mat(257 * cv::Mat1w(pixels))}}) {
      const std::string path = images + '/' + name + suffix;
      cv::imwrite(path, depth);
      TIFF* tiff = TIFFOpen(path.c_str(), "r+");
      TIFFSetField(tiff, TIFFTAG_ORIENTATION, orientation);
      TIFFRewriteDirectory(tiff);
      TIFFClose(tiff);
    }
  }
  ASSERT_EQ(run({"--pairs=none"}).status, 0);
  EXPECT_THAT(texts("SELECT count(DISTINCT data) FROM keypoints JOIN images USING (image_id) "
                    "GROUP BY substr(name, 2)"),
              ElementsAre("1", "1", "1"));
}

TEST_F(ColmapOnCpu, NamesABadImageAndTakesItOnceMended) {
  add_views(3);
  add("1.jpg", "");
  EXPECT_TRUE(fails_in_one_line(run(), {"1.jpg", "empty"}));
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 1);
  add_views(3);
  EXPECT_THAT(run().out, HasSubstr("2 pairs matched"));
  EXPECT_THAT(texts("SELECT name FROM images ORDER BY image_id"),
              ElementsAre("0.jpg", "2.jpg", "1.jpg"));
  EXPECT_EQ(number("SELECT count(*) FROM matches WHERE rows > 100"), 3);
}

TEST_F(ColmapOnCpu, SlowGoesOnAfterAnyInterruption) {
  add_views(24);
  ASSERT_EQ(run({"--device=cpu"}).status, 0);
  const std::vector<std::string> expected = contents();
  const auto bytes = std::filesystem::file_size(database);

  database = folder / "other.db";
  const auto run_under = [&](std::vector<std::string> wrapper) {
    for (const std::string& word : command({"--device=cpu"})) wrapper.push_back(word);
    const Outcome outcome = run_command(wrapper);
    EXPECT_THAT(texts("PRAGMA integrity_check"), ElementsAre("ok"));
    return outcome;
  };
  // A full disk, among the images and among the matches.
  for (const auto room : {bytes / 3, bytes - 50'000}) {
    EXPECT_TRUE(
        fails_in_one_line(run_under({"prlimit", "--fsize=" + std::to_string(room)}), {"other.db"}));
    EXPECT_EQ(number("SELECT count(*) FROM images"), number("SELECT count(*) FROM descriptors"));
  }
  const auto expect_to_finish = [&] {
    EXPECT_LT(number("SELECT count(*) FROM matches"), 24 * 23 / 2);
    EXPECT_EQ(run({"--device=cpu"}).status, 0);
    EXPECT_TRUE(contents() == expected);
  };
  expect_to_finish();

  // The shell becomes the program, and is sent the signal once the database holds some images. Its
  // empty tables alone take most of a megabyte.
  const char* interrupt = R"sh(
    database=$1 signal=$2; shift 2
    written() { find "$database" -size +1500k 2>/dev/null; }
    (until [ -n "$(written)" ]; do kill -0 $$ || exit; sleep 0.005; done; kill -s "$signal" $$) &
    exec env --default-signal=INT "$@")sh";
  for (const auto& [name, signal] : {std::pair("KILL", SIGKILL), {"INT", SIGINT}}) {
    database = folder / (std::string(name) + ".db");
    EXPECT_EQ(run_under({"sh", "-c", interrupt, "sh", database, name}).status, 128 + signal);
    expect_to_finish();
  }
}

TEST_F(ColmapOnCpu, TheLibraryReportsProgressAndCanBeCancelledInEachStage) {
  struct Canceller : Progress {
    void stage_began(Stage next, std::size_t /*total*/) override { current = next; }
    bool stage_advanced(std::size_t /*done*/) override { return current != last; }
    void image_ended(const ImageOutcome& outcome) override {
      for (const PageOutcome& page : outcome.pages) features += page.features;
    }

    Stage current{};
    Stage last{};
    std::size_t features = 0;
  } canceller;
  add_views(8);
  ColmapOptions options;
  options.extraction.devices = {Device::cpu(1)};
  options.extraction.decoding.threads = 1;
  EXPECT_FALSE(write_colmap_database(images, database, options, &canceller).is_finished);
  EXPECT_LT(number("SELECT count(*) FROM images"), 8);
  canceller.last = Progress::Stage::matching;
  EXPECT_FALSE(write_colmap_database(images, database, options, &canceller).is_finished);
  EXPECT_EQ(number("SELECT sum(rows) FROM keypoints"), canceller.features);
  EXPECT_EQ(number("SELECT count(*) FROM matches"),
            number("SELECT count(*) FROM two_view_geometries"));
  EXPECT_TRUE(write_colmap_database(images, database, options).is_finished);
  EXPECT_EQ(number("SELECT count(*) FROM matches"), 28);
}

TEST_F(ColmapOnCpu, LeavesOtherWorkAsItIs) {
  add_views(2);
  const auto refuses = [&](const std::vector<std::string>& arguments, const std::string& cause) {
    const std::string before = read_file(database);
    EXPECT_TRUE(fails_in_one_line(run(arguments), {cause}));
    EXPECT_TRUE(read_file(database) == before) << cause;
  };
  database = folder.add_file("notes.txt", "Not a database, and not to be lost.");
  refuses({}, "not a database");
  database = folder / "theirs.db";
  texts("CREATE TABLE images (name)");
  refuses({}, "other work");

  database = folder / "ours.db";
  EXPECT_EQ(run({"--max-features=9", "--mask=absent.png"}).status, 1);
  ASSERT_EQ(run().status, 0);
  refuses({"--max-features=500"}, "--max-features 13000, not 500");
  refuses({"--mask", folder.add_image("mask.png", cv::Mat1b(300, 400, 1))}, "another file or mask");
  add("1.jpg", jpeg(room_view(5)));
  refuses({}, "1.jpg from another file");
  add_views(2);
  texts("UPDATE descriptors SET cols = 512");
  texts("DELETE FROM cudasift_images");
  refuses({}, "0.jpg are not SIFT");
}

TEST_F(ColmapOnCpu, KeepsARemovedPhotographUntilAskedToPrune) {
  add_views(4);
  ASSERT_EQ(run().status, 0);
  const std::vector<std::string> before = contents();
  std::filesystem::remove(images + "/1.jpg");
  const Outcome kept = run();
  EXPECT_EQ(kept.status, 0);
  EXPECT_THAT(kept.out, HasSubstr("--prune"));
  EXPECT_TRUE(contents() == before);

  add("2.jpg", jpeg(room_view(4)));
  ASSERT_EQ(run({"--prune"}).status, 0);
  EXPECT_THAT(texts("SELECT image_id || name FROM images ORDER BY 1"),
              ElementsAre("10.jpg", "43.jpg", "52.jpg"));
  for (const std::string table : {"cameras", "keypoints", "descriptors", "rigs", "frames",
                                  "frame_data", "matches", "two_view_geometries"}) {
    EXPECT_EQ(number("SELECT count(*) FROM " + table), 3) << table;
  }
}

TEST_F(ColmapOnCpu, OtherMatchingOptionsRenewEveryPairAndAreThenTheDefaults) {
  add_views(4);
  ASSERT_EQ(run({"--max-features=500", "--ratio=0.7"}).status, 0);
  const std::vector<std::string> expected = contents();

  database = folder / "other.db";
  ASSERT_EQ(run({"--max-features=500"}).status, 0);
  const std::vector<std::string> first = contents();
  EXPECT_FALSE(first == expected);
  ASSERT_EQ(run({"--ratio=0.7", "--pairs=none"}).status, 0);
  EXPECT_TRUE(contents() == first);
  // Also those that this rule does not choose.
  EXPECT_THAT(run({"--pairs=sequence", "--neighbours=1", "--no-loops"}).out,
              HasSubstr("6 pairs matched"));
  EXPECT_TRUE(contents() == expected);
  EXPECT_THAT(run().out, testing::ContainsRegex("^3 pairs .sequence.*\n0 pairs matched"));
  EXPECT_EQ(stored_colmap_options(database).pairs.matching.ratio, 0.7F);
}

TEST_F(ColmapOnCpu, MatchesFromElsewhereAreVerifiedAndKept) {
  add_views(2);
  ASSERT_EQ(run().status, 0);
  texts("UPDATE matches SET rows = 50, data = substr(data, 1, 8 * 50)");
  texts("DELETE FROM two_view_geometries");
  texts("DELETE FROM descriptors");
  ASSERT_EQ(run().status, 0);
  EXPECT_EQ(number("SELECT length(data) FROM matches"), 8 * 50);
  EXPECT_THAT(number("SELECT rows FROM two_view_geometries"),
              testing::AllOf(testing::Ge(40), testing::Le(50)));
}

TEST_F(ColmapOnCpu, DoesNotShareADatabaseWithARunningProgram) {
  add_views(2);
  const colmap::Connection held(database);
  EXPECT_TRUE(fails_in_one_line(run(), {"another program"}));
}

}  // namespace
}  // namespace cudasift::test
