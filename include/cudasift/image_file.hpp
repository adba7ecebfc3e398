#pragma once

// Image files, from their bytes to grey pixels, a mask and metadata. Every failure is a FileError.
// Link cudasift::files.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cudasift/error.hpp>
#include <cudasift/export.hpp>
#include <cudasift/image.hpp>

namespace cudasift {

/// On WGS 84, in degrees and metres.
struct GpsPosition {
  double latitude = 0;
  double longitude = 0;
  std::optional<double> altitude;
};

struct ImageMetadata {
  std::string camera;   ///< "make/model/lens/serial number"; empty for a file with no EXIF.
  int orientation = 1;  ///< As in EXIF, from 1 to 8.
  double focal_mm = 0;  ///< 0 where it is unknown.
  std::optional<double> focal_pixels;  ///< Empty where it is unknown or absurd.
  std::optional<GpsPosition> position;
  int width = 0;  ///< As stored.
  int height = 0;
};

/// Owns grey pixels in packed rows, and the mask of their holes.
class CUDASIFT_API Image {
 public:
  using Storage = std::unique_ptr<std::uint8_t[]>;

  Image() = default;
  Image(int width, int height, Depth depth, Storage pixels, Storage mask = nullptr)
      : width_(width),
        height_(height),
        depth_(depth),
        pixels_(std::move(pixels)),
        mask_(std::move(mask)) {}

  int width() const noexcept { return width_; }
  int height() const noexcept { return height_; }
  Depth depth() const noexcept { return depth_; }

  /// With levels as in ImageView. Those beyond 255 are meant for deeper files, and leave an 8-bit
  /// one as it is, so that one job can mix depths.
  ImageView view(float white_level = 0, float black_level = 0) const noexcept;
  /// Zero on the holes; empty for an image that has none.
  MaskView mask_view() const noexcept { return mask_of(mask_); }
  /// The mask for what neither is a hole nor lies on a zero of `mask`, which is in host memory and
  /// may be empty. It may be `mask` itself, or take the place of `mask_view()`.
  MaskView mask_with(const MaskView& mask);
  /// The pixels themselves as a mask, for the result of `read_mask` or `decode_mask`.
  MaskView as_mask() const noexcept { return mask_of(pixels_); }

 private:
  MaskView mask_of(const Storage& bytes) const noexcept {
    return bytes ? MaskView{bytes.get(), width_, height_} : MaskView{};
  }

  int width_ = 0;
  int height_ = 0;
  Depth depth_ = Depth::u8;
  Storage pixels_;
  Storage mask_;
};

/// Whether a picture is turned as its orientation says.
enum class Turn { as_shown, as_stored };

/// A file's bytes, with its header checked. Copies share them, and any number of threads may use
/// one object at once.
class CUDASIFT_API ImageFile {
 public:
  explicit ImageFile(const std::filesystem::path& path);
  /// `name` stands for the file in errors.
  ImageFile(std::vector<std::uint8_t> bytes, std::string name);

  const std::string& name() const noexcept;
  const std::vector<std::uint8_t>& bytes() const noexcept;
  /// At least 1. Thumbnails and other reduced copies are no pages.
  int pages() const noexcept;

  /// Decodes no pixels, except in the formats that OpenCV reads.
  ImageMetadata metadata(int page = 0) const;
  /// In grey at the file's own depth, with holes masked and filled smoothly. Pages count from 0,
  /// and a file that has several needs one to be named.
  Image decode(std::optional<int> page = {}, Turn turn = Turn::as_shown) const;
  /// In 8 bits: 0 where the picture is black or transparent, and 255 elsewhere.
  Image decode_mask(Turn turn = Turn::as_shown) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

inline Image read_image(const std::filesystem::path& path, std::optional<int> page = {},
                        Turn turn = Turn::as_shown) {
  return ImageFile(path).decode(page, turn);
}

inline Image read_mask(const std::filesystem::path& path, Turn turn = Turn::as_shown) {
  return ImageFile(path).decode_mask(turn);
}

/// The names of the formats that this build reads, such as "JPEG".
CUDASIFT_API std::vector<std::string> image_formats();

}  // namespace cudasift
