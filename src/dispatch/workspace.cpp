#include "dispatch/workspace.hpp"

#include <algorithm>
#include <cstring>

#include "core/job.hpp"
#include "sift/grey.hpp"

namespace cudasift::dispatch {

Features Workspace::extract(const Request& request, const Recruit& recruit) {
  Job job = make_job(engine_.options(), engine_.device(), request.image, request.mask);
  job.image = staged(job.image);
  return engine_.extract(job, !request.detect_only, engine_.private_stream(), recruit);
}

// Each lane makes its own copy to pinned memory, so the upload neither waits for the host nor
// depends on how the driver shares its staging among threads.
ImageView Workspace::staged(const ImageView& given) {
  constexpr std::size_t kMostPinnedBytes = std::size_t{64} << 20;
  const Device device = engine_.device();
  if (!device.is_cuda() || !gpu::is_pageable(given.data)) return given;
  ImageView image = given;
  const std::size_t row_bytes = sift::row_bytes(image);
  const std::size_t bytes = row_bytes * image.height;
  if (bytes > kMostPinnedBytes) return given;
  if (staging_.size() < bytes) {
    staging_ =
        Buffer(std::clamp(2 * staging_.size(), bytes, kMostPinnedBytes), device, Memory::pinned);
  }
  for (int row = 0; row < image.height; ++row) {
    std::memcpy(staging_.as<std::byte>() + row * row_bytes,
                static_cast<const std::byte*>(image.data) + row * image.pitch, row_bytes);
  }
  image.data = staging_.data();
  image.pitch = row_bytes;
  return image;
}

}  // namespace cudasift::dispatch
