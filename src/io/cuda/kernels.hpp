#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "io/jpeg_scan.hpp"

namespace cudasift::io {

inline constexpr std::uint32_t kScanChunkBits = 2048;

/// One file's Scan in device memory.
struct DeviceScan {
  ScanFormat* format;
  std::uint32_t* interval_ends;
  std::uint8_t* data;
  int chunks;
  ScanCursor* chunk_ends;  ///< Scratch.
  bool is_sound = true;
};

/// Clears `is_sound` in those of `count` scans, in pinned memory, that are not proven whole.
cudaError_t check_scans(DeviceScan* scans, int count, cudaStream_t stream);

/// Writes a packed picture as it is shown under an EXIF orientation.
cudaError_t turn(const std::uint8_t* stored, int stored_width, int stored_height, int orientation,
                 std::uint8_t* shown, cudaStream_t stream);

}  // namespace cudasift::io
