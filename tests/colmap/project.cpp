#include "colmap/project.hpp"

#include <cmath>
#include <cstring>

#include <SQLiteCpp/SQLiteCpp.h>
#include <libexif/exif-data.h>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "io/output_file.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class ExifWriter {
 public:
  ExifWriter() { exif_data_set_byte_order(data_.get(), kOrder); }

  void text(ExifIfd directory, int tag, const std::string& value) {
    if (value.empty()) return;
    std::strcpy(reinterpret_cast<char*>(add(directory, tag, EXIF_FORMAT_ASCII, value.size() + 1)),
                value.c_str());
  }

  void integer(ExifIfd directory, int tag, int value) {
    if (value != 0) exif_set_short(add(directory, tag, EXIF_FORMAT_SHORT, 1), kOrder, value);
  }

  void ratios(ExifIfd directory, int tag, const std::vector<double>& values) {
    unsigned char* bytes = add(directory, tag, EXIF_FORMAT_RATIONAL, values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      exif_set_rational(bytes + 8 * i, kOrder,
                        {static_cast<ExifLong>(std::lround(values[i] * 1000)), 1000});
    }
  }

  void angle(int tag, double degrees) {
    const double seconds = std::abs(degrees) * 3600;
    ratios(EXIF_IFD_GPS, tag,
           {std::floor(seconds / 3600), std::floor(std::fmod(seconds, 3600) / 60),
            std::fmod(seconds, 60)});
  }

  /// JPEG's APP1 segment.
  std::string segment() const {
    unsigned char* bytes = nullptr;
    unsigned size = 0;
    exif_data_save_data(data_.get(), &bytes, &size);
    std::string result{'\xFF', '\xE1', static_cast<char>((size + 2) >> 8),
                       static_cast<char>(size + 2)};
    result.append(bytes, bytes + size);
    std::free(bytes);
    return result;
  }

 private:
  static constexpr ExifByteOrder kOrder = EXIF_BYTE_ORDER_MOTOROLA;

  unsigned char* add(ExifIfd directory, int tag, ExifFormat format, std::size_t count) {
    ExifEntry* entry = exif_entry_new();
    entry->tag = static_cast<ExifTag>(tag);
    entry->format = format;
    entry->components = count;
    entry->size = count * exif_format_get_size(format);
    entry->data = static_cast<unsigned char*>(std::calloc(entry->size, 1));
    exif_content_add_entry(data_->ifd[directory], entry);
    exif_entry_unref(entry);
    return entry->data;
  }

  std::unique_ptr<ExifData, decltype(&exif_data_unref)> data_{exif_data_new(), exif_data_unref};
};

}  // namespace

std::string jpeg(const cv::Mat& pixels, const Tags& tags) {
  ExifWriter exif;
  exif.text(EXIF_IFD_0, EXIF_TAG_MODEL, tags.model);
  exif.integer(EXIF_IFD_0, EXIF_TAG_ORIENTATION, tags.orientation);
  exif.integer(EXIF_IFD_EXIF, EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM, tags.focal_35mm);
  if (tags.focal_mm > 0) {
    exif.ratios(EXIF_IFD_EXIF, EXIF_TAG_FOCAL_LENGTH, {tags.focal_mm});
    exif.ratios(EXIF_IFD_EXIF, EXIF_TAG_FOCAL_PLANE_X_RESOLUTION, {tags.pixels_per_cm});
    exif.integer(EXIF_IFD_EXIF, EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT, 3);
    exif.integer(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, pixels.cols);
  }
  if (const std::optional<GpsPosition>& at = tags.position) {
    exif.text(EXIF_IFD_GPS, EXIF_TAG_GPS_LATITUDE_REF, at->latitude < 0 ? "S" : "N");
    exif.angle(EXIF_TAG_GPS_LATITUDE, at->latitude);
    exif.text(EXIF_IFD_GPS, EXIF_TAG_GPS_LONGITUDE_REF, at->longitude < 0 ? "W" : "E");
    exif.angle(EXIF_TAG_GPS_LONGITUDE, at->longitude);
  }
  if (const std::optional<GpsPosition>& at = tags.position; at && at->altitude) {
    exif.integer(EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE_REF, *at->altitude < 0 ? 1 : 0);
    exif.ratios(EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE, {std::abs(*at->altitude)});
  }
  std::vector<std::uint8_t> bytes;
  cv::imencode(".jpg", pixels, bytes);
  return std::string(bytes.begin(), bytes.end()).insert(2, exif.segment());
}

cv::Mat room_view(int step) {
  const cv::Size size(400, 300);
  const cv::Matx33d intrinsics(480, 0, 199.5, 0, 480, 149.5, 0, 0, 1);
  const double turn = 0.12 * (step - 2);
  const cv::Matx33d rotation(std::cos(turn), 0, std::sin(turn), 0, 1, 0, -std::sin(turn), 0,
                             std::cos(turn));
  const cv::Vec3d corner(10 * (step % 3), 15 * (step % 2) - 250, 700);

  cv::Mat view = cv::Mat::zeros(size, CV_8U);
  for (const int side : {-1, 1}) {
    const cv::Vec3d along = rotation * cv::Vec3d(0.8 * side, 0, -0.6);
    const cv::Matx33d wall(along[0], 0, corner[0], along[1], 1, corner[1], along[2], 0, corner[2]);
    cv::warpPerspective(blurred_noise({400, 500}, 2 + side, 3), view, intrinsics * wall, size,
                        cv::INTER_LINEAR, cv::BORDER_TRANSPARENT);
  }
  return view;
}

void Project::add(const std::string& name, const std::string& bytes) const {
  io::write_whole_file(images + '/' + name, bytes);
}

void Project::add_views(int count, const std::string& prefix) const {
  for (int step = 0; step < count; ++step)
    add(prefix + std::to_string(step) + ".jpg", jpeg(room_view(step)));
}

std::vector<std::string> Project::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {built_program(), "colmap", images, "-o", database});
  return arguments;
}

std::vector<std::string> Project::texts(const std::string& query) const {
  const SQLite::Database connection(database, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  std::vector<std::string> rows;
  for (SQLite::Statement statement(connection, query); statement.executeStep();) {
    rows.push_back(statement.getColumn(0).getString());
  }
  return rows;
}

std::vector<std::string> Project::contents() const {
  return texts(
      "SELECT camera_id || hex(params) FROM cameras UNION ALL "
      "SELECT image_id || name || camera_id FROM images UNION ALL "
      "SELECT image_id || hex(data) FROM keypoints UNION ALL "
      "SELECT image_id || hex(data) FROM descriptors UNION ALL "
      "SELECT pair_id || hex(data) FROM matches UNION ALL "
      "SELECT pair_id || hex(data) || config || hex(F) || hex(E) || hex(H) FROM "
      "two_view_geometries ORDER BY 1");
}

}  // namespace cudasift::test
