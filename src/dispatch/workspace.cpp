#include "dispatch/workspace.hpp"

#include <algorithm>
#include <cstring>

#include "core/job.hpp"
#include "sift/grey.hpp"

namespace cudasift::dispatch {

Features Workspace::extract(const Request& request, const Recruit& recruit) {
  Job job = make_job(engine_.options(), engine_.device(), request.image, request.mask);
  job.image = staged(job.image);
  return engine_.extract(job, !request.detect_only, stream_for(request), recruit);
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

// With no stream, the extractor takes its own for host memory, but the legacy one for a GPU's.
// Streams are made only on need, as those of a device share a few hardware queues.
Stream Workspace::stream_for(const Request& request) {
  const Device device = engine_.device();
  if (!device.is_cuda() || !(gpu::holder(request.image.data) || gpu::holder(request.mask.data))) {
    return nullptr;
  }
  if (!stream_) stream_ = gpu::private_stream(device.index());
  return stream_.get();
}

}  // namespace cudasift::dispatch
