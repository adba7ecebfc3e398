#include <algorithm>
#include <vector>

#include <libheif/heif.h>

#include "base/luma.hpp"
#include "io/decoder.hpp"
#include "io/opacity.hpp"
#include "io/orientation.hpp"

namespace cudasift::io {
namespace {

void check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) throw Error(kTruncated);
  const std::string message = error.message;
  if (error.subcode == heif_suberror_Unsupported_codec) {
    throw Error(
        "this libheif has no plug-in for the file's codec: HEIC needs libde265, and AVIF "
        "dav1d or libaom");
  }
  throw damaged(message.substr(0, message.find('\n')));
}

struct Channel {
  Channel(const heif_image* image, heif_channel which)
      : data(heif_image_get_plane_readonly(image, which, &pitch)),
        width(heif_image_get_width(image, which)),
        height(heif_image_get_height(image, which)),
        bits(heif_image_get_bits_per_pixel_range(image, which)) {
    if (data == nullptr || bits < 1 || bits > 16) throw damaged("a channel is missing");
  }

  template <class Sample>
  const Sample* row(std::ptrdiff_t y) const {
    return reinterpret_cast<const Sample*>(data + y * pitch);
  }

  int pitch = 0;
  const std::uint8_t* data;
  int width;
  int height;
  int bits;
};

template <class Sample>
Plane grey_of(const heif_image* image, Depth depth) {
  const Channel red(image, heif_channel_R);
  const Channel green(image, heif_channel_G);
  const Channel blue(image, heif_channel_B);
  Plane grey(red.width, red.height, depth);
  const int spare_bits = 8 * sizeof(Sample) - red.bits;
  for (int y = 0; y < grey.height; ++y) {
    for (int x = 0; x < grey.width; ++x) {
      grey.row<Sample>(y)[x] =
          luma(red.row<Sample>(y)[x], green.row<Sample>(y)[x], blue.row<Sample>(y)[x])
          << spare_bits;
    }
  }
  return grey;
}

// The alpha is an image of its own, whose size and depth may differ.
Plane alpha_of(const heif_image* image, const Plane& grey) {
  constexpr int kRipple = 16;  // What lossy compression leaves beside an edge.
  const Channel source(image, heif_channel_Alpha);
  Plane alpha(grey.width, grey.height);
  for (int y = 0; y < alpha.height; ++y) {
    const std::int64_t v = std::int64_t{y} * source.height / alpha.height;
    for (int x = 0; x < alpha.width; ++x) {
      const std::int64_t u = std::int64_t{x} * source.width / alpha.width;
      const int value = source.bits > 8 ? opacity(source.row<std::uint16_t>(v)[u], source.bits)
                                        : source.row<std::uint8_t>(v)[u];
      alpha.row(y)[x] = value > kRipple ? value : 0;
    }
  }
  return alpha;
}

// One use of libheif on a file, as a context cannot be shared among threads.
class HeifReader {
 public:
  explicit HeifReader(std::string_view bytes) {
#if LIBHEIF_HAVE_VERSION(1, 13, 0)
    [[maybe_unused]] static const heif_error kPlugInsLoaded = heif_init(nullptr);
    heif_context_set_max_decoding_threads(context_.get(), 0);  // The caller shares out the cores.
#endif
    check(heif_context_read_from_memory_without_copy(context_.get(), bytes.data(), bytes.size(),
                                                     nullptr));
  }

  /// The primary image comes first.
  std::vector<heif_item_id> pages() const {
    heif_item_id primary = 0;
    check(heif_context_get_primary_image_ID(context_.get(), &primary));
    std::vector<heif_item_id> ids(heif_context_get_number_of_top_level_images(context_.get()));
    heif_context_get_list_of_top_level_image_IDs(context_.get(), ids.data(), ids.size());
    std::erase(ids, primary);
    ids.insert(ids.begin(), primary);
    return ids;
  }

  Description describe(heif_item_id id) const {
    const Handle handle = open(id);
    // The block starts with the offset of its TIFF structure, in four bytes.
    const std::string block = metadata(handle, "Exif");
    std::size_t start = 0;
    for (const unsigned char byte : block.substr(0, 4)) start = start << 8 | byte;
    Description description{
        heif_image_handle_get_width(handle.get()), heif_image_handle_get_height(handle.get()),
        parse_exif(block.substr(std::min(start + 4, block.size()))), metadata(handle, "mime")};
    // The container turns the picture. The EXIF tag only repeats that, and may be stale.
    const bool stored_upright = heif_image_handle_get_ispe_width(handle.get()) <
                                heif_image_handle_get_ispe_height(handle.get());
    const bool swapped = stored_upright != (description.width < description.height);
    if (swapped != swaps_sides(description.exif.orientation)) description.exif.orientation = 1;
    if (swaps_sides(description.exif.orientation)) std::swap(description.width, description.height);
    return description;
  }

  Picture decode(heif_item_id id) const {
    const Handle handle = open(id);
    heif_image* decoded = nullptr;
    check(heif_decode_image(handle.get(), &decoded, heif_colorspace_RGB, heif_chroma_444, nullptr));
    const auto image = owned(decoded, heif_image_release);
    Picture picture{Channel(decoded, heif_channel_R).bits > 8
                        ? grey_of<std::uint16_t>(decoded, Depth::u16)
                        : grey_of<std::uint8_t>(decoded, Depth::u8)};
    if (heif_image_has_channel(decoded, heif_channel_Alpha) != 0) {
      picture.alpha = alpha_of(decoded, picture.grey);
    }
    picture.lossy = picture.turned = true;
    return picture;
  }

 private:
  using Handle = std::unique_ptr<heif_image_handle, void (*)(const heif_image_handle*)>;

  Handle open(heif_item_id id) const {
    heif_image_handle* opened = nullptr;
    check(heif_context_get_image_handle(context_.get(), id, &opened));
    Handle handle(opened, heif_image_handle_release);
    require_size(heif_image_handle_get_width(opened), heif_image_handle_get_height(opened));
    return handle;
  }

  static std::string metadata(const Handle& handle, const char* type) {
    heif_item_id id = 0;
    if (heif_image_handle_get_list_of_metadata_block_IDs(handle.get(), type, &id, 1) < 1) return "";
    std::string block(heif_image_handle_get_metadata_size(handle.get(), id), '\0');
    check(heif_image_handle_get_metadata(handle.get(), id, block.data()));
    return block;
  }

  std::unique_ptr<heif_context, void (*)(heif_context*)> context_{heif_context_alloc(),
                                                                  heif_context_free};
};

class HeifDecoder final : public Decoder {
 public:
  explicit HeifDecoder(std::string_view bytes) : bytes_(bytes), ids_(HeifReader(bytes).pages()) {}

  int pages() const override { return static_cast<int>(ids_.size()); }
  Description describe(int page) const override { return HeifReader(bytes_).describe(ids_[page]); }
  Picture decode(int page) const override { return HeifReader(bytes_).decode(ids_[page]); }

 private:
  std::string_view bytes_;
  std::vector<heif_item_id> ids_;
};

}  // namespace

std::unique_ptr<Decoder> open_heif(std::string_view bytes) {
  return std::make_unique<HeifDecoder>(bytes);
}

}  // namespace cudasift::io
