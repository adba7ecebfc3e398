#include "dispatch/staging.hpp"

#include <algorithm>

#include "extract/sift/grey.hpp"
#include "runtime/gpu.hpp"
#include "runtime/packing.hpp"

namespace cudasift::dispatch {

ImageView Staging::stage(const ImageView& given) {
  constexpr std::size_t kMostPinnedBytes = std::size_t{64} << 20;
  if (!device_.is_cuda() || gpu::locate(given.data).memory != Memory::host) return given;
  ImageView image = given;
  const std::size_t row_bytes = sift::row_bytes(image);
  const std::size_t bytes = row_bytes * image.height;
  if (bytes > kMostPinnedBytes) return given;
  if (pixels_.size() < bytes) {
    pixels_ =
        Buffer(std::clamp(2 * pixels_.size(), bytes, kMostPinnedBytes), device_, Memory::pinned);
  }
  pack_for_upload(pixels_.data(), image.data, image.pitch, row_bytes, 0, bytes);
  image.data = pixels_.data();
  image.pitch = row_bytes;
  return image;
}

}  // namespace cudasift::dispatch
