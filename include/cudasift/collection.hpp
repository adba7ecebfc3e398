#pragma once

// Work on many image files at once. Link cudasift::collections.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <cudasift/file_dispatcher.hpp>
#include <cudasift/presets.hpp>

namespace cudasift {

/// How image files become features.
struct FileExtraction {
  Options options;
  std::vector<Device> devices;  ///< As for a Dispatcher.
  DecodingOptions decoding;
  /// One mask for all images, or a folder in which "day1/a.jpg.png" masks "day1/a.jpg".
  std::filesystem::path masks;
  float white_level = 0;  ///< As for Image::view.
  float black_level = 0;
  /// The one page to take of each file that has several.
  std::optional<int> page;
};

/// Which images are matched, and how. The defaults are COLMAP's, and docs/colmap.md explains each.
struct PairOptions {
  std::string rule = "auto";  ///< One of `pair_rules`.
  std::optional<int> neighbours;
  bool closes_loops = true;    ///< A sequence also gets the pairs that look alike.
  std::filesystem::path list;  ///< If set, it takes the place of `rule`.
  MatchOptions matching = preset("colmap").matching;
  float threshold = 4;     ///< As in FitOptions.
  bool is_guided = false;  ///< A verified pair is matched again, along its model.

  /// Takes a preset's tests. Matches stay symmetric, as a reconstruction needs them one to one.
  void adopt(const MatchOptions& of_preset) {
    matching = of_preset;
    matching.symmetric = true;
  }
};

CUDASIFT_API std::vector<std::string> pair_rules();

/// Which images show the same things.
struct CUDASIFT_API Overlaps {
  struct Pair {
    int a = 0;  ///< Places in `images`, the lower first.
    int b = 0;
    int matches = 0;
    int inliers = 0;
  };

  std::vector<std::string> images;  ///< Paths below the folder, with 9.jpg before 10.jpg.
  std::vector<Pair> pairs;          ///< Those that were verified, in order.

  /// The images that pairs connect, as places in `images`, the largest group first. An image with
  /// no pair is a group of its own.
  std::vector<std::vector<int>> groups() const;
};

/// What one page of a file gave.
struct PageOutcome {
  std::size_t features = 0;
  std::string why_none;           ///< The likely reason, if there are no features.
  std::filesystem::path result;   ///< The feature file, if one was written.
  std::filesystem::path picture;  ///< The drawing, if one was made.
};

struct ImageOutcome {
  /// An image is skipped if an earlier run did it.
  enum Kind { done, skipped, failed } kind = done;
  std::filesystem::path image;
  std::string error;
  std::vector<PageOutcome> pages;
};

struct ExtractionSummary {
  std::size_t images = 0;
  std::size_t done = 0;
  std::size_t skipped = 0;
  std::size_t unreadable_paths = 0;
  std::size_t raw_files = 0;  ///< These and the next were passed over.
  std::size_t thumbnail_folders = 0;
  std::size_t decoded_on_cards = 0;
  std::vector<DeviceReport> devices;

  bool is_complete() const { return done + skipped == images && unreadable_paths == 0; }
};

/// Follows a job, and can cancel it. The calls come from any thread, but one at a time.
class CUDASIFT_API Progress {
 public:
  enum class Stage { extraction, similarity, matching };

  virtual ~Progress() = default;

  /// The job goes on without this path.
  virtual void path_failed(const FileError& /*error*/) {}
  virtual void pairs_chosen(std::size_t /*pairs*/, const std::string& /*rule*/,
                            std::size_t /*images*/) {}
  /// `total` and `done` count the stage's images or pairs. Stages overlap, and each is reported
  /// once the one before has ended, so it may have little left to do.
  virtual void stage_began(Stage /*stage*/, std::size_t /*total*/) {}
  /// Returns whether to go on. If not, the work in flight is finished and kept, and the job
  /// returns.
  virtual bool stage_advanced(std::size_t /*done*/) { return true; }
  /// In the order of the images.
  virtual void image_ended(const ImageOutcome& /*outcome*/) {}
  virtual void extraction_ended(const ExtractionSummary& /*summary*/) {}
  /// The other devices have done its pairs.
  virtual void device_failed(const std::string& /*message*/) {}
  /// `pairs` leaves out those that an earlier run did.
  virtual void matching_ended(std::size_t /*pairs*/) {}
};

struct FeatureFolder {
  std::filesystem::path path;
  bool detect_only = false;
  /// Skips each unchanged image that an earlier run did with the same options.
  bool skip_done = false;
  /// If set, writes a picture of an image's features to `file`. It runs on several threads at once.
  std::function<void(const ImageView&, const Features&, const std::filesystem::path& file)> draw{};
};

/// Writes a feature file for each image among `paths` and in the folders among them. An image that
/// fails is reported to `progress`, and the others are done. Throws FileError if the output is full
/// or cannot be written at all.
CUDASIFT_API ExtractionSummary extract_files(const std::vector<std::filesystem::path>& paths,
                                             const FeatureFolder& output,
                                             const FileExtraction& extraction = {},
                                             Progress* progress = nullptr);

}  // namespace cudasift
