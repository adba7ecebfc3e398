#include "colmap/database.hpp"

#include <format>

#include <cudasift/error.hpp>

#include "colmap/schema.hpp"

namespace cudasift::colmap {
namespace {

// Returns 0 if the camera has yet to be added.
std::int64_t find_shared(const SQLite::Database& sql, const NewImage& image,
                         const std::filesystem::path& database) {
  const CameraRow& camera = image.camera;
  if (camera.identity.empty()) return 0;
  Query shared(sql,
               "SELECT camera_id, width, height, name FROM cudasift_images JOIN images USING "
               "(image_id) JOIN cameras USING (camera_id) WHERE camera = ? AND model = ?",
               camera.identity, camera.model);
  if (!shared.executeStep()) return 0;
  const int width = shared.getColumn(1);
  const int height = shared.getColumn(2);
  if (width != camera.width || height != camera.height) {
    throw FileError(
        database,
        std::format("{} is {}x{}, and cannot share a camera with {}, which is {}x{}", image.name,
                    camera.width, camera.height, shared.getColumn(3).getString(), width, height));
  }
  return shared.getColumn(0).getInt64();
}

std::int64_t enter_image(SQLite::Database& sql, const NewImage& image, std::int64_t camera) {
  if (camera == 0) {
    const CameraRow& row = image.camera;
    Query(sql, "INSERT INTO cameras VALUES (NULL, ?, ?, ?, ?, ?)", row.model, row.width, row.height,
          row.parameters, row.knows_focal_length)
        .exec();
    camera = sql.getLastInsertRowid();
  }
  Query(sql, "INSERT INTO images (name, camera_id) VALUES (?, ?)", image.name, camera).exec();
  const std::int64_t id = sql.getLastInsertRowid();
  add_frame(sql, id, camera);
  if (image.position) add_position(sql, id, camera, *image.position);
  return id;
}

Camera read_camera(const SQLite::Database& sql, std::int64_t image,
                   const std::filesystem::path& database) {
  Query row(sql,
            "SELECT model, params, prior_focal_length FROM images JOIN cameras USING (camera_id) "
            "WHERE image_id = ?",
            image);
  if (!row.executeStep()) throw FileError(database, std::format("image {} has no camera", image));
  return row.getColumn(2).getInt() != 0 ? pinhole_part(row.getColumn(0), row.blob<double>(1))
                                        : Camera{};
}

}  // namespace

std::map<std::string, StoredImage> read_images(Connection& connection) {
  std::map<std::string, StoredImage> images;
  connection.use([&](SQLite::Database& sql) {
    Query rows(sql,
               "SELECT name, image_id, rows, fingerprint FROM images LEFT JOIN keypoints USING "
               "(image_id) LEFT JOIN cudasift_images USING (image_id)");
    while (rows.executeStep()) {
      images[rows.getColumn(0).getString()] = {
          rows.getColumn(1),
          rows.isColumnNull(2) ? std::nullopt : std::optional(rows.getColumn(2).getInt()),
          rows.getColumn(3).getString()};
    }
  });
  return images;
}

FeatureRows read_features(Connection& connection, int id) {
  FeatureRows rows;
  connection.use([&](SQLite::Database& sql) {
    rows.camera = read_camera(sql, id, connection.name());
    Query sizes(
        sql,
        "SELECT name, k.rows, k.cols, length(k.data), length(d.data) FROM images LEFT JOIN "
        "keypoints k USING (image_id) LEFT JOIN descriptors d USING (image_id) WHERE image_id = ?",
        id);
    sizes.executeStep();
    const auto size = [&](int column) -> std::size_t { return sizes.getColumn(column).getUInt(); };
    const std::size_t count = size(1);
    if (count == 0) return;
    const bool has_descriptors = size(4) > 0;
    if (size(2) < 2 || size(3) / sizeof(float) / size(2) != count ||
        (has_descriptors && size(4) / sizeof(Descriptor) != count)) {
      throw FileError(connection.name(),
                      "its features of " + sizes.getColumn(0).getString() + " are damaged");
    }
    rows.columns = sizes.getColumn(2);
    rows.keypoints.resize(count * rows.columns);
    read_blob(sql, "keypoints", id, std::as_writable_bytes(std::span(rows.keypoints)));
    // Keypoints that were imported alone get descriptors of zeros, which match nothing.
    rows.descriptors.resize(count);
    if (has_descriptors)
      read_blob(sql, "descriptors", id, std::as_writable_bytes(std::span(rows.descriptors)));
  });
  return rows;
}

int add_image(Connection& connection, NewImage& image) {
  FeatureRows& rows = image.features;
  std::int64_t id = 0;
  std::int64_t camera = 0;
  // A refusal here leaves the connection sound.
  connection.use([&](SQLite::Database& sql) {
    id = Query(sql, "SELECT image_id FROM images WHERE name = ?", image.name).value();
    if (id == 0) camera = find_shared(sql, image, connection.name());
  });
  connection.write([&](SQLite::Database& sql) {
    const std::string identity = id == 0 ? image.camera.identity : "";
    if (id == 0) id = enter_image(sql, image, camera);
    Query(sql, "REPLACE INTO cudasift_images VALUES (?, ?, ?)", id, image.fingerprint, identity)
        .exec();
    Query(sql, "INSERT INTO keypoints VALUES (?, ?, ?, ?)", id,
          static_cast<int>(rows.descriptors.size()), rows.columns, rows.keypoints)
        .exec();
    add_descriptors(sql, id, rows.descriptors);
    rows.camera = read_camera(sql, id, connection.name());
  });
  return static_cast<int>(id);
}

}  // namespace cudasift::colmap
