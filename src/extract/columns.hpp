#pragma once

// Keypoints as array libraries need them: with one type an array, and no gaps.

#include <array>
#include <cstring>

#include <cudasift/features.hpp>

#include "base/host_device.hpp"

namespace cudasift {

struct KeypointColumns {
  std::array<float, 5>* numbers;
  std::int32_t* octaves;

  CUDASIFT_HD void write(std::size_t row, Keypoint k) const {
    memcpy(numbers[row].data(), &k,
           sizeof *numbers);  // As bytes, since they may replace keypoints.
    octaves[row] = k.octave;
  }
};

/// Waits for `stream`. On the CPU, the numbers may take the place of the keypoints.
void write_columns(const Keypoint* keypoints, int count, const KeypointColumns& columns,
                   Device device, Stream stream);

namespace gpu {

void enqueue_columns(const Keypoint* keypoints, int count, const KeypointColumns& columns,
                     Stream stream);
void load_columns();

}  // namespace gpu
}  // namespace cudasift
