#include "colmap/database.hpp"

#include <climits>
#include <cmath>
#include <numbers>

#include <SQLiteCpp/Statement.h>
#include <sqlite3.h>

#include "base/require.hpp"

namespace cudasift::colmap {
namespace {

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
    rows.push_back(
        {k.x + 0.5F, k.y + 0.5F, k.size / 2, k.angle * static_cast<float>(std::numbers::pi / 180)});
  }
  return rows;
}

// The rows of a match's keypoints, in the image with the lower id and in the other.
using IndexPair = std::array<std::int32_t, 2>;

// A statement with its parameters. A vector is a blob, which is not copied.
class Query : public SQLite::Statement {
 public:
  template <class... Values>
  Query(const SQLite::Database& connection, const char* text, const Values&... values)
      : Statement(connection, text) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }

  /// The first column of the first row; 0 if there is none.
  std::int64_t value() { return executeStep() ? getColumn(0).getInt64() : 0; }

 private:
  using Statement::bind;
  template <class Row>
  void bind(int index, const std::vector<Row>& rows) {
    // SQLite refuses a blob long before this limit.
    bindNoCopy(index, rows.data(), std::min<std::size_t>(rows.size() * sizeof(Row), INT_MAX));
  }
};

template <class Work>
auto naming_database(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    const bool is_busy = error.getErrorCode() == SQLITE_BUSY;
    throw FileError(path, is_busy ? "another program is using the database" : error.what());
  }
}

std::int64_t find_or_add(SQLite::Database& connection, const Camera& camera) {
  const char* shared =
      "SELECT camera_id FROM cudasift_images JOIN images USING (image_id) WHERE camera = ?";
  if (const std::int64_t id = Query(connection, shared, camera.identity).value()) return id;
  Query(connection, "INSERT INTO cameras VALUES (NULL, ?, ?, ?, ?, ?)", camera.model, camera.width,
        camera.height, camera.parameters, camera.knows_focal_length)
      .exec();
  return connection.getLastInsertRowid();
}

}  // namespace

template <class Work>
auto Database::locked(const Work& work) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return naming_database(path_, work);
}

Database::Database(const std::filesystem::path& path,
                   const std::map<std::string, std::string>& settings)
    : path_(path), connection_(naming_database(path, [&] {
        // SQLite would read a bare ":memory:" or "file:..." as something other than a file's name.
        return SQLite::Database(std::filesystem::absolute(path).native(),
                                SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
      })) {
  locked([&] {
    // Large pages suit the blobs. The lock lasts until the connection closes.
    connection_.exec("PRAGMA page_size = 32768; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
    if (Query(connection_, "SELECT 1 FROM sqlite_master").value() == 0) connection_.exec(kSchema);
    if (!connection_.tableExists("cudasift_settings")) {
      throw FileError(path, "the database holds other work; name a new file");
    }
    // A run that added nothing does not bind the next, corrected one.
    const bool is_bound = Query(connection_, "SELECT 1 FROM images").value() != 0;
    for (const auto& [name, value] : settings) {
      if (!is_bound)
        Query(connection_, "REPLACE INTO cudasift_settings VALUES (?, ?)", name, value).exec();
      Query stored(connection_, "SELECT value FROM cudasift_settings WHERE name = ?", name);
      // A setting that an earlier release did not have was, in effect, 0.
      const std::string earlier = stored.executeStep() ? stored.getColumn(0).getString() : "0";
      if (earlier == value) continue;
      throw FileError(path, concat("it was made with ", name, ' ', earlier, ", not ", value,
                                   "; name a new file"));
    }
  });
  commit();
}

std::map<std::string, StoredImage> Database::images() {
  return locked([&] {
    Query rows(connection_,
               "SELECT name, image_id, fingerprint FROM images LEFT JOIN cudasift_images USING "
               "(image_id)");
    std::map<std::string, StoredImage> images;
    while (rows.executeStep())
      images[rows.getColumn(0).getString()] = {rows.getColumn(1), rows.getColumn(2).getString()};
    return images;
  });
}

std::vector<int> Database::feature_counts() {
  return locked([&] {
    std::vector<int> counts;
    for (Query rows(connection_, "SELECT rows FROM descriptors"); rows.executeStep();)
      counts.push_back(rows.getColumn(0));
    return counts;
  });
}

template <class Row>
std::vector<Row> Database::read_rows(const char* query, std::int64_t key) {
  return locked([&] {
    Query found(connection_, query, key);
    if (!found.executeStep()) return std::vector<Row>();
    const SQLite::Column blob = found.getColumn(0);
    const auto* first = static_cast<const Row*>(blob.getBlob());
    return std::vector<Row>(first, first + blob.getBytes() / sizeof(Row));
  });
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

std::vector<Match> Database::matches(ImagePair pair) {
  std::vector<Match> matches;
  for (const auto& [first, second] :
       read_rows<IndexPair>("SELECT data FROM matches WHERE pair_id = ?", pair_id(pair))) {
    matches.push_back({first, second});
  }
  return matches;
}

ImagePairs Database::read_pairs(const char* query) {
  return locked([&] {
    ImagePairs pairs;
    for (Query rows(connection_, query); rows.executeStep();) {
      const std::int64_t id = rows.getColumn(0).getInt64();
      pairs.emplace_back(id / kPairBase, id % kPairBase);
    }
    return pairs;
  });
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
  locked([&] {
    try {
      naming_database(path_, [&] {
        statements();
        if (!commit_now && Clock::now() - last_commit_ < std::chrono::seconds(1)) return;
        connection_.exec("COMMIT; BEGIN");
        last_commit_ = Clock::now();
      });
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  });
}

void Database::commit() {
  write([] {}, true);
}

void Database::add_image(const NewImage& image) {
  const std::vector<ColmapKeypoint> keypoints = to_colmap(image.features.keypoints);
  const int rows = static_cast<int>(keypoints.size());
  write([&] {
    if (connection_.tableExists("frames")) {
      throw FileError(
          path(),
          "a newer COLMAP has converted the database, so no image can be added; name a new file");
    }
    const auto insert = [&](const char* text, const auto&... values) {
      Query(connection_, text, values...).exec();
    };
    insert("INSERT INTO images (name, camera_id) VALUES (?, ?)", image.name,
           find_or_add(connection_, image.camera));
    const std::int64_t id = connection_.getLastInsertRowid();
    insert("INSERT INTO cudasift_images VALUES (?, ?, ?)", id, image.fingerprint,
           image.camera.identity);
    insert("INSERT INTO keypoints VALUES (?, ?, 4, ?)", id, rows, keypoints);
    insert("INSERT INTO descriptors VALUES (?, ?, 128, ?)", id, rows, image.features.descriptors);
    // With no altitude, a prior would pin the camera to sea level.
    if (!image.position || !image.position->altitude) return;
    const auto& [latitude, longitude, altitude] = *image.position;
    const std::vector<double> unknown_covariance(9, NAN);
    insert("INSERT INTO pose_priors VALUES (?, ?, ?, ?)", id,
           std::vector{latitude, longitude, *altitude}, kWgs84, unknown_covariance);
  });
}

void Database::add_matches(ImagePair pair, const std::vector<Match>& matches) {
  std::vector<IndexPair> rows(matches.size() >= kMinPairMatches ? matches.size() : 0);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {matches[i].query, matches[i].train};
  write([&] {
    Query(connection_, "INSERT INTO matches VALUES (?, ?, 2, ?)", pair_id(pair),
          static_cast<int>(rows.size()), rows)
        .exec();
  });
}

void Database::add_geometry(ImagePair pair, const std::vector<Match>& matches,
                            const std::optional<Fit>& model) {
  std::vector<IndexPair> inliers;
  for (std::size_t i = 0; model && i < matches.size(); ++i) {
    if (model->inliers[i] != 0) inliers.push_back({matches[i].query, matches[i].train});
  }
  const std::vector matrix{model ? model->b_from_a : Matrix3{}};
  write([&] {
    Query(connection_,
          "INSERT INTO two_view_geometries (pair_id, rows, cols, data, config, F) "
          "VALUES (?, ?, 2, ?, ?, ?)",
          pair_id(pair), static_cast<int>(inliers.size()), inliers,
          model ? kUncalibratedGeometry : kNoGeometry, matrix)
        .exec();
  });
}

}  // namespace cudasift::colmap
