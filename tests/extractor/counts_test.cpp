// Caps, masks, small outputs and dense images: no feature is lost silently.

#include <cmath>
#include <map>

#include "bench/opencv_sift.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

Features on_mask(const Features& features, const cv::Mat1b& mask) {
  return filtered(features,
                  [&](const Keypoint& k) { return mask(std::lround(k.y), std::lround(k.x)) != 0; });
}

class Counts : public OnEachDevice {
 protected:
  static Extractor amply_reserved(const cv::Mat& image, const Options& options = {}) {
    Extractor extractor(options, device());
    extractor.reserve(image.cols, image.rows, 4 * static_cast<int>(image.total()));
    return extractor;
  }

  // Enqueues into the middle rows of a larger output, and expects the others to be untouched.
  static std::pair<FeatureCounts, Features> extract_guarded(Extractor& extractor,
                                                            const cv::Mat& image, int capacity) {
    constexpr int kGuardRows = 64;
    const std::size_t rows = capacity + 2 * kGuardRows;
    Descriptor marker;
    marker.fill(0xA5);
    const Features before{std::vector(rows, Keypoint{-1, -2, -3, -4, -5, -6}),
                          std::vector(rows, marker)};
    DeviceFeatures whole(static_cast<int>(rows), device());
    whole.upload(before);

    const DeviceFeatures counter(0, device());
    FeaturesView output = whole;
    output.keypoints += kGuardRows;
    output.descriptors += kGuardRows;
    output.counts = counter.view().counts;
    output.capacity = capacity;
    extractor.extract_async(image_view(image), output);

    const FeatureCounts counts = counter.counts();
    const Features after = whole.download();
    EXPECT_TRUE(same_bytes(slice(after, 0, kGuardRows), slice(before, 0, kGuardRows)));
    EXPECT_TRUE(
        same_bytes(slice(after, kGuardRows + capacity, kGuardRows), slice(before, 0, kGuardRows)));
    return {counts, slice(after, kGuardRows, std::clamp(counts.count, 0, capacity))};
  }

  static Features slice(const Features& features, int first, int count) {
    const auto keypoints = features.keypoints.begin() + first;
    const auto descriptors = features.descriptors.begin() + first;
    return {{keypoints, keypoints + count}, {descriptors, descriptors + count}};
  }

  const cv::Mat dense = blurred_noise({200, 160});
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Counts);

TEST_P(Counts, ACapKeepsExactlyTheBest) {
  // The patterns tie in response and size over and over.
  for (const cv::Mat& image : {dense, checkerboard()}) {
    const Features all = extract(image, device());
    ASSERT_GT(all.size(), 550);
    for (const Keep keep : {Keep::strongest, Keep::largest}) {
      for (const int cap : {1, 3, 550, static_cast<int>(all.size()), 1'000'000}) {
        const Options options =
            options_with(&Options::keep, keep, options_with(&Options::max_features, cap));
        EXPECT_TRUE(same_bytes(sorted(extract(image, device(), options)), best(all, cap, keep)))
            << "cap " << cap << ", keep " << static_cast<int>(keep);
      }
    }
  }
}

TEST_P(Counts, OnePerPixelKeepsEachPixelsBestBeforeTheCap) {
  for (const cv::Mat& image : {dense, checkerboard()}) {
    const Features all = extract(image, device());
    const auto pixel = [](const Keypoint& k) {
      return std::pair(std::lround(k.x), std::lround(k.y));
    };
    for (const Keep keep : {Keep::strongest, Keep::largest}) {
      const auto rank = [&](const Keypoint& k) {
        return std::tuple(keep == Keep::strongest ? -k.response : -k.size, k.y, k.x, k.size,
                          k.angle);
      };
      std::map<std::pair<long, long>, Keypoint> winners;
      for (const Keypoint& k : all.keypoints) {
        Keypoint& winner = winners.emplace(pixel(k), k).first->second;
        if (rank(k) < rank(winner)) winner = k;
      }
      const Features expected =
          filtered(all, [&](const Keypoint& k) { return rank(k) == rank(winners[pixel(k)]); });
      ASSERT_LT(expected.size(), all.size());
      Options options{.keep = keep, .one_per_pixel = true};
      EXPECT_TRUE(same_bytes(extract(image, device(), options), expected));

      options.max_features = 100;
      Extractor capped = amply_reserved(image, options);
      const auto [counts, features] = extract_guarded(capped, image, 200);
      EXPECT_EQ(counts.found, std::ssize(expected));
      EXPECT_TRUE(same_bytes(sorted(features), best(expected, 100, keep)));
    }
  }
}

TEST_P(Counts, SlowCappedRunsRepeatExactly) {
  for (const int cap : {1, 3, 550}) {
    Extractor extractor(options_with(&Options::max_features, cap), device());
    const Features first = extractor.extract(image_view(dense));
    ASSERT_EQ(first.size(), cap);
    for (int run = 1; run < 100; ++run) {
      ASSERT_TRUE(same_bytes(extractor.extract(image_view(dense)), first)) << "run " << run;
    }
  }
}

TEST_P(Counts, AWaitingCallGrowsToHoldFinePatterns) {
  for (const cv::Mat& image : {dot_grid(), checkerboard()}) {
    Extractor ample = amply_reserved(image);
    const auto [counts, all] = extract_guarded(ample, image, 2 * static_cast<int>(image.total()));
    EXPECT_EQ(counts.status, Status::complete);
    EXPECT_GT(all.size(), 0.05 * image.total());
    EXPECT_TRUE(are_well_formed(all, image.size()));
    EXPECT_TRUE(same_bytes(extract(image, device()), all));
  }
}

TEST_P(Counts, ASmallOutputHoldsTheBestAndSaysSo) {
  for (const cv::Mat& image : {dense, dot_grid(), checkerboard()}) {
    Extractor extractor = amply_reserved(image);
    const Features all = extractor.extract(image_view(image));
    for (const int capacity : {0, 1, 100}) {
      const auto [counts, kept] = extract_guarded(extractor, image, capacity);
      EXPECT_EQ(counts.status, Status::truncated);
      EXPECT_EQ(counts.count, capacity);
      EXPECT_EQ(counts.found, all.size());
      EXPECT_TRUE(same_bytes(sorted(kept), best(all, capacity)));
    }
  }
}

TEST_P(Counts, AnOutputThatJustHoldsTheResultIsComplete) {
  const int found = static_cast<int>(extract(dense, device()).size());
  for (const int cap : {0, 100}) {
    Extractor extractor = amply_reserved(dense, options_with(&Options::max_features, cap));
    const int rows = cap > 0 ? cap : found;
    const FeatureCounts counts = extract_guarded(extractor, dense, rows).first;
    EXPECT_EQ(counts.status, Status::complete);
    EXPECT_EQ(counts.count, rows);
    EXPECT_EQ(counts.found, found);
  }
}

TEST_P(Counts, TooSmallAReservationNeverGivesAnArbitrarySubset) {
  const cv::Mat image = dot_grid();
  Extractor extractor({}, device());
  extractor.reserve(image.cols, image.rows, 100);
  const Features all = extract(image, device());
  const auto [counts, kept] = extract_guarded(extractor, image, 500);
  EXPECT_LE(counts.found, all.size());
  if (device().is_cuda()) {
    EXPECT_EQ(counts.status, Status::overflow);
    EXPECT_EQ(counts.count, 0);
    const DeviceFeatures output(500, device());
    extractor.extract_async(image_view(image), output);
    EXPECT_THAT([&] { output.download(); }, throws_naming<Error>("reserve"));
  } else {  // The CPU's lists grow.
    EXPECT_EQ(counts.status, Status::truncated);
    EXPECT_TRUE(same_bytes(sorted(kept), best(all, 500)));
  }
  EXPECT_TRUE(same_bytes(extractor.extract(image_view(image)), all));
}

// OpenCV's first threshold floors to 0 at this contrast, so every flat pixel ties as an extremum.
TEST_P(Counts, AClippedQuarterDoesNotOverflowAtLowContrast) {
  const cv::Mat image = photograph();
  image(cv::Rect({0, 0}, image.size() / 2)) = 255;
  const Options options = options_with(&Options::contrast_threshold, 0.02F);
  Extractor extractor(options, device());
  extractor.reserve(image.cols, image.rows);
  const auto [counts, features] = extract_guarded(extractor, image, 10'000);
  EXPECT_EQ(counts.status, Status::complete);
  EXPECT_TRUE(has_parity(features, demo::opencv_extract(image, options)));
}

TEST_P(Counts, AMaskKeepsExactlyTheFeaturesOnIt) {
  Extractor extractor({}, device());
  const Features all = extractor.extract(image_view(dense));
  // Random pixels show a look-up that is off by any fraction; the margin gives the mask a pitch.
  cv::Mat1b wider(dense.rows, dense.cols + 3);
  cv::RNG(1).fill(wider, cv::RNG::UNIFORM, 0, 2);
  const cv::Mat1b mask = wider.colRange(1, 1 + dense.cols);
  const Features expected = on_mask(all, mask);
  ASSERT_GT(expected.size(), all.size() / 3);

  EXPECT_TRUE(same_bytes(extractor.extract(image_view(dense), mask_view(mask)), expected));
  EXPECT_EQ(extractor.detect(image_view(dense), mask_view(mask)), expected.keypoints);
  for (const Memory memory : {Memory::pinned, Memory::device, Memory::managed}) {
    const Buffer copy = copy_to(mask, device(), memory);
    EXPECT_TRUE(same_bytes(extractor.extract(image_view(dense), relocated(mask_view(mask), copy)),
                           expected));
  }
  EXPECT_EQ(extractor.extract(image_view(dense), mask_view(cv::Mat1b(dense.size(), 0))).size(), 0);
  EXPECT_TRUE(same_bytes(extractor.extract(image_view(dense)), all));
}

TEST_P(Counts, TheMaskComesBeforeTheCap) {
  cv::Mat1b mask(dense.size(), 0);
  mask.colRange(0, dense.cols / 2) = 255;
  Extractor capped(options_with(&Options::max_features, 100), device());
  EXPECT_TRUE(same_bytes(sorted(capped.extract(image_view(dense), mask_view(mask))),
                         best(on_mask(extract(dense, device()), mask), 100)));
}

}  // namespace
}  // namespace cudasift::test
