#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include <SQLiteCpp/Database.h>

#include <cudasift/estimator.hpp>

#include "collection/matching.hpp"
#include "colmap/camera.hpp"

namespace cudasift::colmap {

using collection::ImagePair;
using collection::ImagePairs;

/// COLMAP has no use for a pair with fewer matches, and stores it as empty.
inline constexpr int kMinPairMatches = 15;

struct StoredImage {
  int id = 0;
  std::string fingerprint;  ///< Of the files that it came from.
};

struct NewImage {
  std::string name;
  std::string fingerprint;
  Camera camera;
  std::optional<GpsPosition> position;
  Features features;
};

/// A COLMAP database that this library made, locked against other programs. Pairs are of image ids.
/// Any thread may call it. Writes are committed about once a second and never in part; once one has
/// failed, all do.
class Database final : public collection::Store {
 public:
  /// Creates it, or opens one that was made with the same `settings`. Throws FileError for any
  /// other file, which it leaves as it is.
  Database(const std::filesystem::path& path, const std::map<std::string, std::string>& settings);

  const std::filesystem::path& path() const { return path_; }

  /// By name.
  std::map<std::string, StoredImage> images();
  /// In COLMAP's pixel frame.
  std::vector<Keypoint> positions(int image);
  std::vector<Descriptor> descriptors(int image) override;
  std::vector<int> feature_counts() override;
  /// In order.
  ImagePairs matched_pairs();
  /// Those that have matches and no geometry yet.
  ImagePairs unverified_pairs();
  std::vector<Match> matches(ImagePair pair);

  void add_image(const NewImage& image);
  void add_matches(ImagePair pair, const std::vector<Match>& matches) override;
  /// `model` is of `matches`; empty where they have none.
  void add_geometry(ImagePair pair, const std::vector<Match>& matches,
                    const std::optional<Fit>& model);
  void commit();

 private:
  using Clock = std::chrono::steady_clock;

  template <class Work>
  auto locked(const Work& work);
  template <class Row>
  std::vector<Row> read_rows(const char* query, std::int64_t key);
  ImagePairs read_pairs(const char* query);
  void write(const std::function<void()>& statements, bool commit_now = false);

  std::filesystem::path path_;
  SQLite::Database connection_;  // Closing rolls back what was not committed.
  std::mutex mutex_;
  Clock::time_point last_commit_ = Clock::now();
  std::exception_ptr failure_;
};

}  // namespace cudasift::colmap
