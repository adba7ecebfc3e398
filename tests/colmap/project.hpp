#pragma once

// A folder of photographs and the database made from it.

#include <optional>
#include <string>
#include <vector>

#include <opencv2/core/mat.hpp>

#include <cudasift/image_file.hpp>
#include "support/program.hpp"

namespace cudasift::test {

/// A tag that is 0 or empty is left out.
struct Tags {
  std::string model;
  int orientation = 0;
  int focal_35mm = 0;
  double focal_mm = 0;
  double pixels_per_cm = 0;
  std::optional<GpsPosition> position;
};

/// The bytes of a JPEG file with these EXIF tags.
std::string jpeg(const cv::Mat& pixels, const Tags& tags = {});

/// A 400x300 view into the corner of a textured room. The camera moves sideways with `step`.
cv::Mat room_view(int step);

class Project {
 public:
  /// Writes below `images`.
  void add(const std::string& name, const std::string& bytes) const;
  /// Views 0 to `count` - 1, as <prefix><step>.jpg.
  void add_views(int count, const std::string& prefix = "") const;

  /// `cudasift colmap`, with these further arguments.
  std::vector<std::string> command(std::vector<std::string> arguments = {}) const;
  Outcome run(const std::vector<std::string>& arguments = {}) const {
    return run_command(command(arguments));
  }

  /// The first column of each row, as text.
  std::vector<std::string> texts(const std::string& query) const;
  int number(const std::string& query) const { return std::stoi(texts(query).at(0)); }
  /// The blob in the first column of the first row.
  template <class Element>
  std::vector<Element> blob(const std::string& query) const {
    const std::string bytes = texts(query).at(0);
    const auto* first = reinterpret_cast<const Element*>(bytes.data());
    return {first, first + bytes.size() / sizeof(Element)};
  }
  /// Every row of the tables that COLMAP reads.
  std::vector<std::string> contents() const;

  TemporaryFolder folder;
  std::string images = folder / "Zoë's photos";
  std::string database = folder / "it's a.db";
};

}  // namespace cudasift::test
