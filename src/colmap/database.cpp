#include "colmap/database.hpp"

#include <cmath>
#include <format>
#include <numbers>

#include <cudasift/error.hpp>

#include "colmap/schema.hpp"
#include "extract/sift/grid.hpp"

namespace cudasift::colmap {
namespace {

constexpr float kRadiansPerDegree = std::numbers::pi / 180;

int columns_for(const Features& features) { return features.shapes.empty() ? 4 : 6; }

// A row is x and y, with the first pixel's centre at (0.5, 0.5). Then come the blur's sigma and the
// angle, or the matrix that scales, turns and stretches the window.
std::vector<float> to_colmap(const Features& features) {
  std::vector<float> rows;
  rows.reserve(features.size() * columns_for(features));
  for (std::size_t row = 0; row < features.size(); ++row) {
    const Keypoint& k = features.keypoints[row];
    const float scale = k.size / 2;
    rows.insert(rows.end(), {k.x + 0.5F, k.y + 0.5F});
    if (features.shapes.empty()) {
      rows.insert(rows.end(), {scale, k.angle * kRadiansPerDegree});
    } else {
      const auto [xx, xy, yx, yy] = sift::compose(features.shapes[row], sift::turn_by(k.angle));
      rows.insert(rows.end(), {scale * xx, scale * xy, scale * yx, scale * yy});
    }
  }
  return rows;
}

// A row is x and y, and then nothing, a scale and an angle, or an affine shape.
Keypoint from_colmap(std::span<const float> row) {
  if (row.size() == 4) return {row[0], row[1], 2 * row[2], row[3] / kRadiansPerDegree};
  if (row.size() != 6) return {row[0], row[1], 2};
  return {row[0], row[1], 2 * std::sqrt(std::abs(row[2] * row[5] - row[3] * row[4])),
          std::atan2(row[4], row[2]) / kRadiansPerDegree};
}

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

collection::PairImage read_image(Connection& connection, int id) {
  collection::PairImage image;
  connection.use([&](SQLite::Database& sql) {
    Query row(sql,
              "SELECT name, model, params, prior_focal_length, k.rows, k.cols, k.data, d.data FROM "
              "images JOIN cameras USING (camera_id) JOIN keypoints k USING (image_id) LEFT JOIN "
              "descriptors d USING (image_id) WHERE image_id = ?",
              id);
    if (!row.executeStep())
      throw FileError(connection.name(), std::format("image {} has no camera", id));
    const std::size_t count = row.getColumn(4).getInt64();
    const std::size_t columns = row.getColumn(5).getInt64();
    const std::span numbers = row.blob<float>(6);
    const std::span descriptors = row.blob<Descriptor>(7);
    if (count > 0 && (columns < 2 || numbers.size() / columns != count ||
                      (!descriptors.empty() && descriptors.size() != count))) {
      throw FileError(connection.name(),
                      "its features of " + row.getColumn(0).getString() + " are damaged");
    }
    for (std::size_t index = 0; index < count; ++index)
      image.features.keypoints.push_back(from_colmap(numbers.subspan(index * columns, columns)));
    // Keypoints that were imported alone get descriptors of zeros, which match nothing.
    image.features.descriptors.assign_range(descriptors);
    image.features.descriptors.resize(count);
    if (row.getColumn(3).getInt() != 0)
      image.camera = pinhole_part(row.getColumn(1), row.blob<double>(2));
  });
  return image;
}

int add_image(Connection& connection, const NewImage& image) {
  const std::vector<float> keypoints = to_colmap(image.features);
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
          static_cast<int>(image.features.size()), columns_for(image.features), keypoints)
        .exec();
    add_descriptors(sql, id, image.features.descriptors);
  });
  return static_cast<int>(id);
}

}  // namespace cudasift::colmap
