#include "colmap/database.hpp"

#include <cmath>

#include <opencv2/core.hpp>

#include "common/file_error.hpp"

namespace cudasift::demo {
namespace {

using sql::Statement;

// The tables of COLMAP 3.11, which 3.10 reads and later versions convert, and two of our own.
constexpr const char* kSchema = R"(
CREATE TABLE cameras (
  camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,
  width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB, prior_focal_length INTEGER NOT NULL);
CREATE TABLE images (
  image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE,
  camera_id INTEGER NOT NULL REFERENCES cameras);
CREATE TABLE pose_priors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  position BLOB, coordinate_system INTEGER NOT NULL, position_covariance BLOB);
CREATE TABLE keypoints (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE descriptors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE matches (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE two_view_geometries (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB,
  config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB);

CREATE TABLE cudasift_settings (name TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL);
CREATE TABLE cudasift_images (
  image_id INTEGER PRIMARY KEY NOT NULL, fingerprint TEXT NOT NULL, camera TEXT NOT NULL);
CREATE INDEX cudasift_cameras ON cudasift_images (camera);
)";

constexpr std::int64_t kPairBase = 2'147'483'647;
constexpr int kWgs84 = 0;
constexpr int kNoGeometry = 0;
constexpr int kUncalibratedGeometry = 3;

std::int64_t pair_id(ImagePair pair) { return kPairBase * pair.first + pair.second; }

struct ColmapKeypoint {
  float x, y;   // The first pixel's centre is (0.5, 0.5).
  float scale;  // The blur's sigma.
  float radians;
};

std::vector<ColmapKeypoint> to_colmap(const std::vector<Keypoint>& keypoints) {
  std::vector<ColmapKeypoint> rows;
  rows.reserve(keypoints.size());
  for (const Keypoint& k : keypoints) {
    rows.push_back({k.x + 0.5F, k.y + 0.5F, k.size / 2, k.angle * static_cast<float>(CV_PI / 180)});
  }
  return rows;
}

bool has_table(const sql::Connection& connection, const std::string& name) {
  return Statement(connection, "SELECT 1 FROM sqlite_master WHERE name = ?").with(name).step();
}

void require_settings(const sql::Connection& connection,
                      const std::map<std::string, std::string>& settings) {
  Statement stored(connection, "SELECT value FROM cudasift_settings WHERE name = ?");
  for (const auto& [name, value] : settings) {
    const std::string earlier = stored.with(name).step() ? stored.text(0) : "unset";
    if (earlier == value) continue;
    throw FileError(connection.path(), cv::format("it was made with %s %s, not %s; name a new file",
                                                  name.c_str(), earlier.c_str(), value.c_str()));
  }
}

std::int64_t find_or_add(const sql::Connection& connection, const Camera& camera) {
  const char* shared =
      "SELECT camera_id FROM cudasift_images JOIN images USING (image_id) WHERE camera = ?";
  if (const std::int64_t id = Statement(connection, shared).with(camera.identity).value())
    return id;
  Statement(connection, "INSERT INTO cameras VALUES (NULL, ?, ?, ?, ?, ?)")
      .with(camera.model, camera.size.width, camera.size.height, camera.parameters,
            camera.knows_focal_length)
      .step();
  return Statement(connection, "SELECT last_insert_rowid()").value();
}

}  // namespace

Database::Database(const std::filesystem::path& path,
                   const std::map<std::string, std::string>& settings)
    : connection_(path) {
  // Large pages suit the blobs. The lock lasts until the connection closes.
  connection_.execute("PRAGMA page_size = 32768; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  if (!Statement(connection_, "SELECT 1 FROM sqlite_master").step()) connection_.execute(kSchema);
  if (!has_table(connection_, "cudasift_settings")) {
    throw FileError(path, "the database holds other work; name a new file");
  }
  // A run that added nothing does not bind the next, corrected one.
  if (Statement(connection_, "SELECT 1 FROM images").step()) {
    require_settings(connection_, settings);
    return;
  }
  for (const auto& [name, value] : settings) {
    Statement(connection_, "REPLACE INTO cudasift_settings VALUES (?, ?)").with(name, value).step();
  }
  commit();
}

std::map<std::string, StoredImage> Database::images() {
  const std::lock_guard lock(mutex_);
  Statement rows(
      connection_,
      "SELECT name, image_id, rows, fingerprint FROM images "
      "LEFT JOIN descriptors USING (image_id) LEFT JOIN cudasift_images USING (image_id)");
  std::map<std::string, StoredImage> images;
  while (rows.step()) {
    images[rows.text(0)] = {static_cast<int>(rows.integer(1)), static_cast<int>(rows.integer(2)),
                            rows.text(3)};
  }
  return images;
}

template <class Row>
std::vector<Row> Database::read_rows(const char* query, std::int64_t key) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  Statement statement(connection_, query);
  return statement.with(key).step() ? statement.rows<Row>(0) : std::vector<Row>();
}

std::vector<Keypoint> Database::positions(int image) {
  std::vector<Keypoint> keypoints;
  for (const auto& row :
       read_rows<ColmapKeypoint>("SELECT data FROM keypoints WHERE image_id = ?", image)) {
    keypoints.push_back({row.x, row.y});
  }
  return keypoints;
}

std::vector<Descriptor> Database::descriptors(int image) {
  return read_rows<Descriptor>("SELECT data FROM descriptors WHERE image_id = ?", image);
}

std::vector<IndexPair> Database::matches(ImagePair pair) {
  return read_rows<IndexPair>("SELECT data FROM matches WHERE pair_id = ?", pair_id(pair));
}

ImagePairs Database::read_pairs(const char* query) {
  const std::lock_guard lock(mutex_);
  ImagePairs pairs;
  for (Statement rows(connection_, query); rows.step();) {
    pairs.emplace_back(rows.integer(0) / kPairBase, rows.integer(0) % kPairBase);
  }
  return pairs;
}

ImagePairs Database::matched_pairs() {
  return read_pairs("SELECT pair_id FROM matches ORDER BY pair_id");
}

ImagePairs Database::unverified_pairs() {
  return read_pairs(
      "SELECT pair_id FROM matches WHERE rows > 0 AND pair_id NOT IN "
      "(SELECT pair_id FROM two_view_geometries) ORDER BY pair_id");
}

void Database::write(const std::function<void()>& statements, bool commit_now) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    statements();
    if (!commit_now && Clock::now() - last_commit_ < std::chrono::seconds(1)) return;
    connection_.execute("COMMIT; BEGIN");
    last_commit_ = Clock::now();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void Database::commit() {
  write([] {}, true);
}

void Database::add_image(const NewImage& image) {
  const std::vector<ColmapKeypoint> keypoints = to_colmap(image.features.keypoints);
  write([&] {
    if (has_table(connection_, "frames")) {
      throw FileError(
          path(),
          "a newer COLMAP has converted the database, so no image can be added; name a new file");
    }
    const auto insert = [&](const char* text, const auto&... values) {
      Statement(connection_, text).with(values...).step();
    };
    insert("INSERT INTO images (name, camera_id) VALUES (?, ?)", image.name,
           find_or_add(connection_, image.camera));
    const std::int64_t id = Statement(connection_, "SELECT last_insert_rowid()").value();
    insert("INSERT INTO cudasift_images VALUES (?, ?, ?)", id, image.fingerprint,
           image.camera.identity);
    insert("INSERT INTO keypoints VALUES (?, ?, 4, ?)", id, keypoints.size(), keypoints);
    insert("INSERT INTO descriptors VALUES (?, ?, 128, ?)", id, keypoints.size(),
           image.features.descriptors);
    if (!image.position) return;
    const std::vector<double> unknown_covariance(9, NAN);
    insert("INSERT INTO pose_priors VALUES (?, ?, ?, ?)", id,
           sql::Blob(&*image.position, sizeof(Position)), kWgs84, unknown_covariance);
  });
}

void Database::add_matches(ImagePair pair, const std::vector<IndexPair>& matches) {
  write([&] {
    Statement(connection_, "INSERT INTO matches VALUES (?, ?, 2, ?)")
        .with(pair_id(pair), matches.size(), matches)
        .step();
  });
}

void Database::add_geometry(ImagePair pair, const std::vector<IndexPair>& matches,
                            const std::optional<Fundamental>& model) {
  std::vector<IndexPair> inliers;
  for (std::size_t i = 0; model && i < matches.size(); ++i) {
    if (model->inliers[i] != 0) inliers.push_back(matches[i]);
  }
  const cv::Matx33d matrix = model ? model->b_from_a : cv::Matx33d();
  write([&] {
    Statement(connection_,
              "INSERT INTO two_view_geometries (pair_id, rows, cols, data, config, F) "
              "VALUES (?, ?, 2, ?, ?, ?)")
        .with(pair_id(pair), inliers.size(), inliers, model ? kUncalibratedGeometry : kNoGeometry,
              sql::Blob(matrix.val, sizeof matrix.val))
        .step();
  });
}

}  // namespace cudasift::demo
