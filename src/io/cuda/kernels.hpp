#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "io/jpeg_scan.hpp"

namespace cudasift::io {

/// One file's Scan in device memory.
struct DeviceScan {
  const ScanFormat* format;
  const std::uint32_t* interval_ends;
  const std::uint8_t* data;
  bool is_sound;
};

/// Sets `is_sound` in each of `count` scans, which the device can reach.
cudaError_t check_scans(DeviceScan* scans, int count, cudaStream_t stream);

/// Writes a packed picture as it is shown under an EXIF orientation.
cudaError_t turn(const std::uint8_t* stored, int stored_width, int stored_height, int orientation,
                 std::uint8_t* shown, cudaStream_t stream);

}  // namespace cudasift::io
