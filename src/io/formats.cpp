#include "io/formats.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <vector>

#include "io/decoder.hpp"
#include "io/text.hpp"

namespace cudasift {
namespace io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

struct Library {
  const char* name;
  std::unique_ptr<Decoder> (*open)(std::string_view bytes);  ///< Null if the build lacks it.
};

#ifdef CUDASIFT_HAS_JPEG
constexpr Library kJpeg{"libjpeg-turbo", open_jpeg};
#else
constexpr Library kJpeg{"libjpeg-turbo", nullptr};
#endif
#ifdef CUDASIFT_HAS_PNG
constexpr Library kPng{"libpng", open_png};
#else
constexpr Library kPng{"libpng", nullptr};
#endif
#ifdef CUDASIFT_HAS_TIFF
constexpr Library kTiff{"libtiff", open_tiff};
#else
constexpr Library kTiff{"libtiff", nullptr};
#endif
#ifdef CUDASIFT_HAS_WEBP
constexpr Library kWebp{"libwebp", open_webp};
#else
constexpr Library kWebp{"libwebp", nullptr};
#endif
#ifdef CUDASIFT_HAS_HEIF
constexpr Library kHeif{"libheif", open_heif};
#else
constexpr Library kHeif{"libheif", nullptr};
#endif
#ifdef CUDASIFT_HAS_OPENCV
constexpr Library kOpenCv{"OpenCV", open_with_opencv};
#else
constexpr Library kOpenCv{"OpenCV", nullptr};
#endif
constexpr Library kNoLibrary{nullptr, nullptr};

struct Format {
  std::string name;
  Library library;
  std::set<std::string_view> extensions;
  /// The bytes at `offset`, where '?' stands for any byte and ' ' for any white space.
  std::vector<std::string_view> signatures;
  std::size_t offset = 0;

  bool is_raw() const { return name == "raw"; }

  bool matches(std::string_view bytes) const {
    const auto fits = [](char wanted, char byte) {
      return wanted == byte || wanted == '?' ||
             (wanted == ' ' && std::isspace(byte, std::locale::classic()));
    };
    return std::ranges::any_of(signatures, [&](std::string_view signature) {
      return bytes.size() >= offset + signature.size() &&
             std::equal(signature.begin(), signature.end(), bytes.begin() + offset, fits);
    });
  }
};

// Raw comes first, as Canon's files also have TIFF's signature.
const std::vector<Format>& formats() {
  static const std::vector<Format> kFormats{
      {"raw",
       kNoLibrary,
       {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr",
        ".iiq", ".k25", ".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori",
        ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"},
       {"II*\0????CR\2"sv, "II????HEAPCCDR", "????ftypcrx", "FUJIFILMCCD-RAW", "IIRO", "IIRS",
        "MMOR", "IIU\0"sv, "\0MRM"sv, "FOVb"}},
      {"JPEG", kJpeg, {".jfif", ".jpe", ".jpeg", ".jpg", ".mpo"}, {"\xFF\xD8\xFF"}},
      {"PNG", kPng, {".png"}, {"\x89PNG"}},
      {"TIFF", kTiff, {".tif", ".tiff"}, {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}},
      {"WebP", kWebp, {".webp"}, {"RIFF????WEBP"}},
      {"AVIF", kHeif, {".avif"}, {"ftypavi"}, 4},
      {"HEIC", kHeif, {".heic", ".heif", ".hif"}, {"ftyphei", "ftyphev", "ftypmif", "ftypmsf"}, 4},
      {"BMP", kOpenCv, {".bmp"}, {"BM?????????????\0\0\0"sv}},
      {"PNM",
       kOpenCv,
       {".pam", ".pbm", ".pgm", ".pnm", ".ppm"},
       {"P1 ", "P2 ", "P3 ", "P4 ", "P5 ", "P6 ", "P7 "}},
      {"PFM", kOpenCv, {".pfm"}, {"Pf ", "PF "}},
      {"JPEG 2000", kOpenCv, {".j2k", ".jp2"}, {"\0\0\0\x0CjP  "sv, "\xFF\x4F\xFF\x51"}},
      {"OpenEXR", kOpenCv, {".exr"}, {"v/1\1"}},
      {"Radiance HDR", kOpenCv, {".hdr"}, {"#?RADIANCE", "#?RGBE"}},
      {"Sun raster", kOpenCv, {".ras"}, {"\x59\xA6\x6A\x95"}},
      {"DICOM", kOpenCv, {}, {"DICM"}, 128},
      {"GIF", kNoLibrary, {".gif"}, {"GIF87a", "GIF89a"}},
      {"JPEG XL", kNoLibrary, {".jxl"}, {"\xFF\x0A", "\0\0\0\x0CJXL "sv}}};
  return kFormats;
}

template <class Predicate>
const Format* first_format(Predicate predicate) {
  const auto found = std::find_if(formats().begin(), formats().end(), predicate);
  return found == formats().end() ? nullptr : &*found;
}

const Format* format_of(std::string_view bytes) {
  return first_format([&](const Format& format) { return format.matches(bytes); });
}

const Format* format_named(const fs::path& name) {
  const std::string extension = lower_case(name.extension());
  return first_format([&](const Format& format) { return format.extensions.contains(extension); });
}

bool is_jpeg(const Format* format) { return format != nullptr && format->name == "JPEG"; }

FileKind kind_of(const Format* format) {
  if (format == nullptr) return FileKind::other;
  return format->is_raw() ? FileKind::raw : FileKind::image;
}

}  // namespace

FileKind classify_name(const fs::path& name) { return kind_of(format_named(name)); }

bool is_jpeg(const std::vector<std::uint8_t>& bytes) {
  return is_jpeg(format_of(as_chars(bytes.data(), bytes.size())));
}

bool has_jpeg_extension(const fs::path& name) { return is_jpeg(format_named(name)); }

FileKind classify_file(const fs::path& file) {
  const FileKind by_name = classify_name(file);
  std::error_code unknown_type;
  // Opening a pipe would block.
  if (by_name != FileKind::other || !fs::is_regular_file(file, unknown_type)) return by_name;
  std::array<char, 256> start{};
  std::ifstream stream(file, std::ios::binary);
  stream.read(start.data(), start.size());
  return kind_of(format_of(as_chars(start.data(), stream.gcount())));
}

bool is_thumbnail_folder(const fs::path& folder) {
  static const std::set<std::string_view> kNames{
      "#recycle", "#snapshot", "$recycle.bin",       ".@__thumb", ".appledouble", ".thumbnails",
      "@__thumb", "@eadir",    "@recently-snapshot", "@recycle",  "@transcode",   "__macosx"};
  const fs::path name = lower_case(folder.filename());
  return kNames.contains(name.native()) || name.extension() == ".lrdata";
}

std::unique_ptr<Decoder> open_decoder(std::string_view bytes, const fs::path& name) {
  if (bytes.empty()) throw Error("the file is empty");
  const Format* format = format_of(bytes);
  // Most raw files are TIFFs whose first picture is a thumbnail.
  const bool may_be_raw = format == nullptr || format->name == "TIFF";
  if (kind_of(format) == FileKind::raw || (may_be_raw && classify_name(name) == FileKind::raw)) {
    throw Error(kRaw);
  }
  if (format == nullptr) throw Error("not an image in a known format");
  const Library& library = format->library;
  if (library.open != nullptr) return library.open(bytes);
  if (library.name == nullptr) throw Error(format->name + " files cannot be read; convert it");
  throw Error("this build cannot read " + format->name + " files; build it with " + library.name);
}

}  // namespace io

std::vector<std::string> image_formats() {
  std::vector<std::string> names;
  for (const io::Format& format : io::formats()) {
    if (format.library.open != nullptr) names.push_back(format.name);
  }
  return names;
}

}  // namespace cudasift
