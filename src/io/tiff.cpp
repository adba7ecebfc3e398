// A TIFF's pages and tags.

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "io/text.hpp"
#include "io/tiff_pixels.hpp"

namespace cudasift::io {
namespace {

bool has_type(const TiffFile& tiff, std::uint32_t type) {
  return (tiff.find<std::uint32_t>(TIFFTAG_SUBFILETYPE).value_or(0) & type) != 0;
}

bool holds_sensor_data(const TiffFile& tiff) {
  constexpr int kLinearRaw = 34892;
  const int photometric = tiff.short_or(TIFFTAG_PHOTOMETRIC, 0);
  return photometric == PHOTOMETRIC_CFA || photometric == kLinearRaw;
}

// A raw file has the sensor's data in its first directory, or below a thumbnail there.
bool is_raw(std::string_view bytes) {
  const TiffFile tiff(bytes);
  if (holds_sensor_data(tiff)) return true;
  if (tiff.has(TIFFTAG_DNGVERSION) && has_type(tiff, FILETYPE_REDUCEDIMAGE)) return true;
  std::uint16_t count = 0;
  const toff_t* offsets = nullptr;
  TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &offsets);
  const std::vector<toff_t> children(offsets, offsets + count);
  return std::ranges::any_of(children, [&](toff_t offset) {
    return TIFFSetSubDirectory(tiff, offset) != 0 && holds_sensor_data(tiff);
  });
}

// ImageJ gives a stack of more than 4 GB one directory, and counts its pictures in the description.
int imagej_slices(const TiffFile& tiff) {
  constexpr std::string_view kKey = "\nimages=";
  const std::string description = tiff.text(TIFFTAG_IMAGEDESCRIPTION);
  const std::size_t key = description.find(kKey);
  if (!description.starts_with("ImageJ=") || key == std::string::npos ||
      tiff.short_or(TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE) {
    return 1;
  }
  int count = 1;
  text_stream(description.substr(key + kKey.size())) >> count;
  // Other programs copy the description to a single picture that they take from the stack.
  const double picture_bytes = static_cast<double>(TIFFScanlineSize64(tiff)) * tiff.height();
  const bool has_room = 2 * picture_bytes <= static_cast<double>(tiff.bytes().size());
  return has_room ? std::clamp<std::int64_t>(count, 1, tiff.bytes().size()) : 1;
}

struct Page {
  toff_t directory = 0;  ///< 0 for the place where a stack breaks off.
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool tiled = false;
  toff_t mask = 0;  ///< The directory of its transparency mask, or 0.

  // Slide scanners do not mark the levels of their tiled pyramids as reduced.
  bool is_level_of(const Page& full) const {
    return full.tiled && width < full.width &&
           std::abs(1.0 * width * full.height / full.width - height) <= 2;
  }
};

Page current_page(const TiffFile& tiff) {
  return {TIFFCurrentDirOffset(tiff), tiff.width(), tiff.height(), TIFFIsTiled(tiff) != 0};
}

std::vector<Page> list_pages(const TiffFile& tiff) {
  Page largest = current_page(tiff);
  std::vector<Page> pages;
  bool broken = false;
  for (bool more = true; more;) {
    const Page page = current_page(tiff);
    if (has_type(tiff, FILETYPE_MASK)) {
      if (!pages.empty() && page.width == pages.back().width &&
          page.height == pages.back().height) {
        pages.back().mask = page.directory;
      }
    } else if (has_type(tiff, FILETYPE_REDUCEDIMAGE)) {
      if (page.width > largest.width) largest = page;
    } else if (pages.empty() || !page.is_level_of(pages.back())) {
      pages.push_back(page);
    }
    const bool last = TIFFLastDirectory(tiff) != 0;
    more = !last && TIFFReadDirectory(tiff) != 0;
    broken = !last && !more;
  }
  if (pages.empty()) return {largest};
  // The loss of a stack's last pages must show, but some writers leave rubbish after a lone page.
  if (broken && pages.size() > 1) pages.emplace_back();
  return pages;
}

void read_photo_tags(const TiffFile& tiff, ExifTags& tags) {
  tags.present = true;
  tags.lens = tiff.text(EXIFTAG_LENSMODEL);
  tags.serial_number = tiff.text(EXIFTAG_BODYSERIALNUMBER);
  tags.focal_mm = tiff.find<float>(EXIFTAG_FOCALLENGTH).value_or(0);
  tags.focal_35mm = tiff.short_or(EXIFTAG_FOCALLENGTHIN35MMFILM, 0);
  tags.sensor_resolution = tiff.find<float>(EXIFTAG_FOCALPLANEXRESOLUTION).value_or(0);
  tags.sensor_unit = tiff.short_or(EXIFTAG_FOCALPLANERESOLUTIONUNIT, 0);
  const auto side = std::max(tiff.find<std::uint32_t>(EXIFTAG_PIXELXDIMENSION),
                             tiff.find<std::uint32_t>(EXIFTAG_PIXELYDIMENSION));
  if (side) tags.recorded_side = *side;
}

void read_gps_tags(const TiffFile& tiff, ExifTags& tags) {
  const auto angle = [&](ttag_t tag, ttag_t hemisphere_tag) {
    ExifTags::Angle result{{}, tiff.text(hemisphere_tag)};
    if (const auto parts = tiff.find<const double*>(tag)) {
      std::copy_n(*parts, 3, result.degrees_minutes_seconds.begin());
    }
    return result;
  };
  tags.latitude = angle(GPSTAG_LATITUDE, GPSTAG_LATITUDEREF);
  tags.longitude = angle(GPSTAG_LONGITUDE, GPSTAG_LONGITUDEREF);
  tags.altitude = tiff.find<double>(GPSTAG_ALTITUDE);
  tags.below_sea = tiff.find<std::uint8_t>(GPSTAG_ALTITUDEREF) == 1;
}

// libexif reads only 64 KB, and a TIFF's tags may lie anywhere. This leaves the page's directory.
ExifTags read_tags(const TiffFile& tiff) {
  ExifTags tags;
  tags.make = tiff.text(TIFFTAG_MAKE);
  tags.model = tiff.text(TIFFTAG_MODEL);
  tags.present = !tags.make.empty() || !tags.model.empty();
  tags.orientation = valid_orientation(tiff.short_or(TIFFTAG_ORIENTATION, 1));
  tags.recorded_side = std::max(tiff.width(), tiff.height());
  const auto photo = tiff.find<toff_t>(TIFFTAG_EXIFIFD);
  const auto gps = tiff.find<toff_t>(TIFFTAG_GPSIFD);
  if (photo && TIFFReadEXIFDirectory(tiff, *photo) != 0) read_photo_tags(tiff, tags);
  if (gps && TIFFReadGPSDirectory(tiff, *gps) != 0) read_gps_tags(tiff, tags);
  return tags;
}

class TiffDecoder final : public Decoder {
 public:
  explicit TiffDecoder(std::string_view bytes) : bytes_(bytes) {
    if (is_raw(bytes)) throw Error(kRaw);
    const TiffFile tiff(bytes);
    const int slices = imagej_slices(tiff);
    pages_ = list_pages(tiff);
    if (pages_.size() == 1) slices_ = slices;
    require_size(pages_.front().width, pages_.front().height);
  }

  int pages() const override { return static_cast<int>(pages_.size()) * slices_; }

  Description describe(int page) const override {
    const TiffFile tiff(bytes_);
    go_to(tiff, pages_[page / slices_].directory);
    Description description{static_cast<int>(tiff.width()),
                            static_cast<int>(tiff.height()),
                            {},
                            tiff.text(TIFFTAG_XMLPACKET)};
    description.exif = read_tags(tiff);
    return description;
  }

  Picture decode(int page) const override {
    const Page& place = pages_[page / slices_];
    const TiffFile tiff(bytes_);
    go_to(tiff, place.directory);
    Picture picture = read_tiff_pixels(tiff, page % slices_);
    if (place.mask == 0) return picture;
    go_to(tiff, place.mask);
    Plane mask = read_tiff_pixels(tiff).grey;
    if (mask.depth != Depth::u8) throw damaged("its mask has more than 8 bits");
    for (std::size_t i = 0; picture.alpha && i < mask.size(); ++i) {
      mask.bytes[i] = std::min(mask.bytes[i], picture.alpha.bytes[i]);
    }
    picture.alpha = std::move(mask);
    return picture;
  }

 private:
  static void go_to(const TiffFile& tiff, toff_t directory) {
    if (directory == 0) throw Error(kTruncated);
    tiff.check(directory == TIFFCurrentDirOffset(tiff) ||
               TIFFSetSubDirectory(tiff, directory) != 0);
  }

  std::string_view bytes_;
  std::vector<Page> pages_;
  int slices_ = 1;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff(std::string_view bytes) {
  return std::make_unique<TiffDecoder>(bytes);
}

}  // namespace cudasift::io
