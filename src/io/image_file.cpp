#include <cudasift/image_file.hpp>

#include <cstdio>

#include "io/decoder.hpp"
#include "io/file_error.hpp"
#include "io/formats.hpp"
#include "io/holes.hpp"
#include "io/metadata.hpp"
#include "io/orientation.hpp"

namespace cudasift {
namespace {

namespace fs = std::filesystem;

std::vector<std::uint8_t> read_bytes(const fs::path& path) {
  // Opening a pipe would block.
  if (fs::exists(path) && !fs::is_regular_file(path)) throw Error("not a regular file");
  const auto file =
      io::owned(std::fopen(path.c_str(), "rbe"), [](std::FILE* open) { std::fclose(open); });
  if (!file) throw std::system_error(errno, std::generic_category());
  std::vector<std::uint8_t> bytes(fs::file_size(path));
  if (!bytes.empty()) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw std::system_error(errno, std::generic_category());
  return bytes;
}

int checked_page(std::optional<int> page, int pages) {
  if (page ? *page >= 0 && *page < pages : pages == 1) return page.value_or(0);
  const std::string choices =
      pages == 1 ? "only page 0" : "pages 0 to " + std::to_string(pages - 1);
  if (page) throw Error("there is no page " + std::to_string(*page) + "; the file has " + choices);
  throw Error("the file has " + choices + "; choose one with --page, or page= in Python");
}

io::Picture picture_of(const io::Decoder& decoder, int page, Turn turn) {
  io::Picture picture = decoder.decode(page);
  io::find_holes(picture);
  if (picture.turned == (turn == Turn::as_shown)) return picture;
  int orientation = decoder.describe(page).exif.orientation;
  if (picture.turned) orientation = io::inverse_orientation(orientation);
  picture.grey = io::turned(std::move(picture.grey), orientation);
  picture.alpha = io::turned(std::move(picture.alpha), orientation);
  return picture;
}

Image to_image(io::Plane pixels, io::Plane mask = {}) {
  return {pixels.width, pixels.height, pixels.depth, std::move(pixels.bytes),
          std::move(mask.bytes)};
}

}  // namespace

struct ImageFile::Contents {
  std::vector<std::uint8_t> bytes;
  std::string name;
  std::unique_ptr<const io::Decoder> decoder;
};

ImageFile::ImageFile(const fs::path& path)
    : ImageFile(io::naming_file(path, [&] { return read_bytes(path); }), path) {}

ImageFile::ImageFile(std::vector<std::uint8_t> bytes, std::string name) {
  auto contents = std::make_shared<Contents>(Contents{std::move(bytes), std::move(name), nullptr});
  contents->decoder = io::naming_file(contents->name, [&] {
    return io::open_decoder(io::as_chars(contents->bytes.data(), contents->bytes.size()),
                            contents->name);
  });
  contents_ = std::move(contents);
}

const std::string& ImageFile::name() const noexcept { return contents_->name; }

const std::vector<std::uint8_t>& ImageFile::bytes() const noexcept { return contents_->bytes; }

int ImageFile::pages() const noexcept { return contents_->decoder->pages(); }

ImageMetadata ImageFile::metadata(int page) const {
  return io::naming_file(name(), [&] {
    return io::interpret(contents_->decoder->describe(checked_page(page, pages())));
  });
}

Image ImageFile::decode(std::optional<int> page, Turn turn) const {
  return io::naming_file(name(), [&] {
    io::Picture picture = picture_of(*contents_->decoder, checked_page(page, pages()), turn);
    io::fill_holes(picture);
    return to_image(std::move(picture.grey), std::move(picture.alpha));
  });
}

Image ImageFile::decode_mask(Turn turn) const {
  return io::naming_file(name(), [&] {
    if (pages() > 1) throw Error("a mask must have one page, not " + std::to_string(pages()));
    return to_image(io::to_mask(picture_of(*contents_->decoder, 0, turn)));
  });
}

}  // namespace cudasift
