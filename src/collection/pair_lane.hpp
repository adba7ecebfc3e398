#pragma once

#include <optional>
#include <span>

#include <cudasift/stream.hpp>

#include "collection/store.hpp"

namespace cudasift::collection {

/// What is done with each pair. It is plain data, and can be sent to another machine.
struct PairRules {
  MatchOptions matching;
  std::optional<FitOptions> fitting;  ///< Without it, the matches are only counted.
  bool is_guided = false;             ///< A verified pair is matched again, along its model.
  int rows = 1;                       ///< The most features in an image.
  int images = 1;
  Recipe recipe{};
};

/// Matches and verifies lists of pairs on one stream.
class PairLane {
 public:
  PairLane(const PairRules& rules, Device device);

  Stream stream() const { return stream_; }
  /// What it takes on the device, to work on this many pairs at once.
  std::size_t bytes_for(int pairs) const;
  void reserve(int pairs);

  /// `pairs` are those of the tile from number `first` on, as sets. Adds to `result`.
  void run(const FeatureSetsView& sets, std::span<const SetPair> pairs, const Tile& tile, int first,
           TileResult& result);

 private:
  /// Room for results, which lasts until the next call.
  void* pinned(std::size_t bytes);
  void match(FeatureSetsView sets, std::span<const SetPair> pairs, const Guide* guide,
             const std::function<void(int pair, const MatchesView&)>& take);
  void verify(const FeatureSetsView& sets, std::span<const SetPair> pairs,
              std::span<VerifiedPair> results);
  void follow_models(const FeatureSetsView& sets, std::span<const SetPair> pairs,
                     std::span<VerifiedPair> results);

  const PairRules rules_;
  const DeviceStream stream_;
  int at_once_ = 1;
  Buffer pinned_;
  Buffer unread_matches_;
  // These are last, so that they wait for their work before the buffers are freed.
  Matcher matcher_;
  std::optional<Verifier> verifier_;
};

}  // namespace cudasift::collection
