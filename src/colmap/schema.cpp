#include "colmap/schema.hpp"

#include <cmath>
#include <format>

#include <cudasift/error.hpp>

namespace cudasift::colmap {
namespace {

// The tables of COLMAP 3.12, which earlier releases read and later ones convert, and three of our
// own.
constexpr const char* kSchema = R"(
CREATE TABLE IF NOT EXISTS cameras (
  camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,
  width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB, prior_focal_length INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS images (
  image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE,
  camera_id INTEGER NOT NULL REFERENCES cameras);
CREATE TABLE IF NOT EXISTS pose_priors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  position BLOB, coordinate_system INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS keypoints (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS descriptors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS matches (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE IF NOT EXISTS two_view_geometries (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB,
  config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB);

CREATE TABLE IF NOT EXISTS rigs (
  rig_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, ref_sensor_id INTEGER NOT NULL,
  ref_sensor_type INTEGER NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS rig_ref_sensor_assignment ON rigs (ref_sensor_id, ref_sensor_type);
CREATE TABLE IF NOT EXISTS rig_sensors (
  rig_id INTEGER NOT NULL REFERENCES rigs ON DELETE CASCADE, sensor_id INTEGER NOT NULL,
  sensor_type INTEGER NOT NULL, sensor_from_rig BLOB);
CREATE TABLE IF NOT EXISTS frames (
  frame_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
  rig_id INTEGER NOT NULL REFERENCES rigs ON DELETE CASCADE);
CREATE TABLE IF NOT EXISTS frame_data (
  frame_id INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE, data_id INTEGER NOT NULL,
  sensor_id INTEGER NOT NULL, sensor_type INTEGER NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS frame_sensor_assignment ON frame_data (data_id, sensor_type);

CREATE TABLE IF NOT EXISTS cudasift_settings (name TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS cudasift_images (
  image_id INTEGER PRIMARY KEY NOT NULL, fingerprint TEXT NOT NULL, camera TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS cudasift_cameras ON cudasift_images (camera);
CREATE TABLE IF NOT EXISTS cudasift_outdated_pairs (pair_id INTEGER PRIMARY KEY NOT NULL);
)";

// In the SQL below, a sensor_type of 0 is a camera.
constexpr int kWgs84 = 0;
constexpr int kSift = 0;

bool has_column(const SQLite::Database& sql, const char* table, const char* column) {
  return Query(sql, "SELECT 1 FROM pragma_table_info(?) WHERE name = ?", table, column).value() !=
         0;
}

// Before COLMAP 4, a prior was its image's.
bool has_priors_by_image(const SQLite::Database& sql) {
  return has_column(sql, "pose_priors", "image_id");
}

void add_lacking_columns(SQLite::Database& sql) {
  const auto add = [&](const char* table, const char* column, const char* type) {
    if (!has_column(sql, table, column))
      sql.exec(std::format("ALTER TABLE {} ADD COLUMN {} {}", table, column, type));
  };
  // COLMAP 3.8 reads these by their places.
  for (const char* column :
       {"prior_qw", "prior_qx", "prior_qy", "prior_qz", "prior_tx", "prior_ty", "prior_tz"})
    add("images", column, "REAL");
  for (const char* column : {"F", "E", "H", "qvec", "tvec"})
    add("two_view_geometries", column, "BLOB");
  // COLMAP 4 cannot convert priors without this.
  add("pose_priors", "position_covariance", "BLOB");
}

void require_sift(const SQLite::Database& sql, const std::filesystem::path& name) {
  Query foreign(
      sql, has_column(sql, "descriptors", "type")
               ? "SELECT name FROM images JOIN descriptors USING (image_id) WHERE image_id NOT IN "
                 "(SELECT image_id FROM cudasift_images) AND rows > 0 AND (cols != 128 OR type > 0)"
               : "SELECT name FROM images JOIN descriptors USING (image_id) WHERE image_id NOT IN "
                 "(SELECT image_id FROM cudasift_images) AND rows > 0 AND cols != 128");
  if (foreign.executeStep())
    throw FileError(name,
                    "its descriptors of " + foreign.getColumn(0).getString() + " are not SIFT");
}

}  // namespace

void complete_schema(Connection& connection) {
  connection.use([&](SQLite::Database& sql) {
    const bool is_empty = Query(sql, "SELECT 1 FROM sqlite_master").value() == 0;
    if (!is_empty && !(has_column(sql, "images", "camera_id") &&
                       has_column(sql, "cameras", "prior_focal_length"))) {
      throw FileError(connection.name(),
                      "the database holds other work than COLMAP's; name a new file");
    }
    sql.exec(kSchema);
    add_lacking_columns(sql);
    require_sift(sql, connection.name());
    // Once any image has a frame, COLMAP's mapper needs one for each.
    Query frameless(sql,
                    "SELECT image_id, camera_id FROM images WHERE image_id NOT IN (SELECT data_id "
                    "FROM frame_data WHERE sensor_type = 0) ORDER BY 1");
    while (frameless.executeStep())
      add_frame(sql, frameless.getColumn(0).getInt64(), frameless.getColumn(1).getInt64());
  });
}

// Where they are free, the ids are those that COLMAP makes up for a database with no frames, so
// that earlier reconstructions still fit.
void add_frame(SQLite::Database& sql, std::int64_t image, std::int64_t camera) {
  std::int64_t rig =
      Query(sql,
            "SELECT rig_id FROM rigs WHERE ref_sensor_id = ?1 AND ref_sensor_type = 0 UNION ALL "
            "SELECT rig_id FROM rig_sensors WHERE sensor_id = ?1 AND sensor_type = 0",
            camera)
          .value();
  if (rig == 0) {
    Query(sql,
          "INSERT INTO rigs VALUES ((SELECT ?1 EXCEPT SELECT rig_id FROM rigs WHERE rig_id = ?1), "
          "?1, 0)",
          camera)
        .exec();
    rig = sql.getLastInsertRowid();
  }
  Query(sql,
        "INSERT INTO frames VALUES ((SELECT ?1 EXCEPT SELECT frame_id FROM frames WHERE frame_id = "
        "?1), ?2)",
        image, rig)
      .exec();
  Query(sql, "INSERT INTO frame_data VALUES (?, ?, ?, 0)", sql.getLastInsertRowid(), image, camera)
      .exec();
}

void add_descriptors(SQLite::Database& sql, std::int64_t image,
                     const std::vector<Descriptor>& rows) {
  const int count = static_cast<int>(rows.size());
  if (has_column(sql, "descriptors", "type")) {
    Query(sql,
          "REPLACE INTO descriptors (image_id, type, rows, cols, data) VALUES (?, ?, ?, 128, ?)",
          image, kSift, count, rows)
        .exec();
  } else {
    Query(sql, "REPLACE INTO descriptors VALUES (?, ?, 128, ?)", image, count, rows).exec();
  }
}

void add_position(SQLite::Database& sql, std::int64_t image, std::int64_t camera,
                  const GpsPosition& position) {
  // With no altitude, a prior would pin the camera to sea level.
  if (!position.altitude) return;
  const std::vector place{position.latitude, position.longitude, *position.altitude};
  const std::vector<double> unknown_covariance(9, NAN);
  const std::vector<double> unknown_gravity(3, NAN);
  Query(sql, "UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?",
        place[0], place[1], place[2], image)
      .exec();
  if (has_priors_by_image(sql)) {
    Query(sql,
          "INSERT INTO pose_priors (image_id, position, coordinate_system, position_covariance) "
          "VALUES (?, ?, ?, ?)",
          image, place, kWgs84, unknown_covariance)
        .exec();
  } else {
    Query(sql,
          "INSERT INTO pose_priors (corr_data_id, corr_sensor_id, corr_sensor_type, position, "
          "coordinate_system, position_covariance, gravity) VALUES (?, ?, 0, ?, ?, ?, ?)",
          image, camera, place, kWgs84, unknown_covariance, unknown_gravity)
        .exec();
  }
}

void remove_images(SQLite::Database& sql, const std::vector<int>& images) {
  if (images.empty()) return;
  sql.exec("CREATE TEMP TABLE gone (id INTEGER PRIMARY KEY)");
  for (const int image : images) Query(sql, "INSERT INTO gone VALUES (?)", image).exec();
  for (const char* table : {"matches", "two_view_geometries", "cudasift_outdated_pairs"}) {
    sql.exec(std::format("DELETE FROM {0} WHERE pair_id / {1} IN gone OR pair_id % {1} IN gone",
                         table, kPairBase));
  }
  sql.exec(has_priors_by_image(sql)
               ? "DELETE FROM pose_priors WHERE image_id IN gone"
               : "DELETE FROM pose_priors WHERE corr_data_id IN gone AND corr_sensor_type = 0");
  sql.exec(R"(
    CREATE TEMP TABLE unused AS SELECT camera_id FROM images WHERE image_id IN gone
      EXCEPT SELECT camera_id FROM images WHERE image_id NOT IN gone
      EXCEPT SELECT sensor_id FROM rig_sensors
      EXCEPT SELECT ref_sensor_id FROM rigs JOIN rig_sensors USING (rig_id);
    DELETE FROM frame_data WHERE data_id IN gone AND sensor_type = 0;
    DELETE FROM frames WHERE frame_id NOT IN (SELECT frame_id FROM frame_data);
    DELETE FROM rigs WHERE ref_sensor_id IN unused AND ref_sensor_type = 0;
    DELETE FROM keypoints WHERE image_id IN gone;
    DELETE FROM descriptors WHERE image_id IN gone;
    DELETE FROM cudasift_images WHERE image_id IN gone;
    DELETE FROM images WHERE image_id IN gone;
    DELETE FROM cameras WHERE camera_id IN unused;
    DROP TABLE gone;
    DROP TABLE unused;)");
}

}  // namespace cudasift::colmap
