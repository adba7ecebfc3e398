#pragma once

// What the stages on pairs read and write.

#include <functional>
#include <map>
#include <vector>

#include <cudasift/estimator.hpp>

namespace cudasift::collection {

/// A reconstruction has no use for a pair with fewer matches.
inline constexpr int kMinPairMatches = 15;

/// What matching and verifying need of an image.
struct PairImage {
  Features features;
  Camera camera;  ///< In the keypoints' frame. Unknown where it is only a guess.
};

/// Gives an image by its number, on any thread.
using ImageSource = std::function<PairImage(int image)>;

/// Pairs that share few images, so that each image's upload serves many of them.
struct Tile {
  std::vector<int> images;
  std::vector<SetPair> pairs;  ///< Of places in `images`.
  /// For some places in `pairs`: matches from elsewhere, which are only verified.
  std::map<int, std::vector<Match>> given{};
};

struct VerifiedPair {
  int pair = 0;  ///< Its place in the tile.
  std::vector<Match> matches;
  TwoViewModel model;
  std::vector<Match> inliers;
};

struct TileResult {
  std::vector<int> match_counts;       ///< One a pair.
  std::vector<VerifiedPair> verified;  ///< Those with enough matches to try, in order.
};

/// Where a collection's features and pairs are kept. Any thread may call it. In a pair, the image
/// with the lower number comes first.
class Store {
 public:
  virtual ~Store() = default;

  virtual PairImage image(int number) = 0;

  /// Takes out the pairs that are done, and fills in the matches that await verifying.
  virtual void leave_unfinished(Tile& tile) = 0;
  /// Up to `most` of the pairs that were begun or have become outdated, in order from `after` on.
  virtual std::vector<SetPair> unfinished_pairs(SetPair after, int most) = 0;
  /// Keeps all of a tile's results, or none.
  virtual void add(const Tile& tile, const TileResult& result) = 0;
};

}  // namespace cudasift::collection
