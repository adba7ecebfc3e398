#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include <cudasift/features.hpp>

#include "colmap/camera.hpp"
#include "colmap/pairs.hpp"
#include "colmap/sqlite.hpp"
#include "common/epipolar.hpp"

namespace cudasift::demo {

struct StoredImage {
  int id = 0;
  int features = 0;
  std::string fingerprint;  ///< Of the files that it came from.
};

struct NewImage {
  std::string name;
  std::string fingerprint;
  Camera camera;
  std::optional<Position> position;
  Features features;
};

/// The rows of a match's keypoints, in the image with the lower id and in the other.
using IndexPair = std::array<std::uint32_t, 2>;

/// A COLMAP database that this program made, locked against other programs. Pairs are of image ids.
/// Any thread may call it. Writes are committed about once a second and never in part; once one has
/// failed, all do.
class Database {
 public:
  /// Creates it, or opens one that was made with the same `settings`. Throws FileError for any
  /// other file, which it leaves as it is.
  Database(const std::filesystem::path& path, const std::map<std::string, std::string>& settings);

  const std::filesystem::path& path() const { return connection_.path(); }

  /// By name.
  std::map<std::string, StoredImage> images();
  /// In COLMAP's pixel frame.
  std::vector<Keypoint> positions(int image);
  std::vector<Descriptor> descriptors(int image);
  /// In order.
  ImagePairs matched_pairs();
  /// Those that have matches and no geometry yet.
  ImagePairs unverified_pairs();
  std::vector<IndexPair> matches(ImagePair pair);

  void add_image(const NewImage& image);
  void add_matches(ImagePair pair, const std::vector<IndexPair>& matches);
  /// `model` is of `matches`; empty where they have none.
  void add_geometry(ImagePair pair, const std::vector<IndexPair>& matches,
                    const std::optional<Fundamental>& model);
  void commit();

 private:
  using Clock = std::chrono::steady_clock;

  template <class Row>
  std::vector<Row> read_rows(const char* query, std::int64_t key);
  ImagePairs read_pairs(const char* query);
  void write(const std::function<void()>& statements, bool commit_now = false);

  sql::Connection connection_;
  std::mutex mutex_;
  Clock::time_point last_commit_ = Clock::now();
  std::exception_ptr failure_;
};

}  // namespace cudasift::demo
