#pragma once

#include <future>
#include <variant>

#include <cudasift/collection.hpp>

#include "collection/pair_pool.hpp"
#include "collection/roster.hpp"
#include "collection/similarity.hpp"
#include "collection/tiles.hpp"

namespace cudasift::collection {

/// Throws InvalidArgument for a value out of range.
void validate(const PairOptions& options);

/// The stages of a job after extraction: choosing pairs, matching and verifying them. They run on
/// threads of their own, and take each image as soon as the roster has it.
class Pairing {
 public:
  /// Makes any choice that needs no image, and tells `progress` of it.
  Pairing(const PairOptions& options, Roster& roster, Progress& progress);
  /// Stops the work, and waits for the tiles in flight.
  ~Pairing();

  /// For each new image, before the roster has it.
  void note(int place, const Features& features);
  /// Starts what can be done while images are extracted: the choice of pairs if it needs them all,
  /// and otherwise the matching. No image will have more than `rows` features.
  void start_beside_extraction(Store& store, int rows, const Recipe& recipe,
                               const PairDevices& devices);
  bool has_started_matching() const { return matching_.valid(); }
  void start_matching(Store& store, int rows, const Recipe& recipe, const PairDevices& devices);
  /// Reports the stages until they end. Returns false if `progress` has cancelled them.
  bool finish();

 private:
  struct Choice {
    std::string rule;
    std::variant<Band, ImagePairs> pairs;  // Of places in the roster.

    std::size_t size() const;
  };

  // How far the work has come.
  struct Status {
    std::optional<Progress::Stage> stage;
    std::size_t total = 0;
    std::size_t done = 0;
  };

  std::optional<Choice> choose_early() const;
  std::optional<Choice> choose_late(Store& store, const PairDevices& devices);
  bool has_enough_positions();
  ImagePairs alike(Likeness likeness, Store& store, const PairDevices& devices);
  void match(Store& store, const PairRules& rules, const PairDevices& devices);
  bool wait_for_images(Tile& tile);

  void begin(Progress::Stage stage, std::size_t total);
  void advance(std::size_t pairs);
  Status status();

  const PairOptions& options_;
  Roster& roster_;
  Progress& progress_;
  std::optional<Choice> choice_;
  const bool chooses_late_;
  SketchBook sketches_;
  std::stop_source stop_;
  std::mutex mutex_;
  Status status_;
  std::atomic<std::size_t> matched_ = 0;
  std::vector<std::string> device_failures_;
  // Last: they use the rest.
  std::future<std::optional<Choice>> choosing_;
  std::future<void> matching_;
};

}  // namespace cudasift::collection
