#pragma once

#include "extract/sift/orientation.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::cpu {

/// The gradients of a window's pixels, packed so that its short rows fill whole vectors.
struct GradientBatch {
  static constexpr int kCapacity = 1024;
  static constexpr int kPadded = kCapacity + 16;

  alignas(64) float dx[kPadded];  ///< Each pixel's offset from the window's centre.
  alignas(64) float dy[kPadded];
  alignas(64) float gx[kPadded];
  alignas(64) float gy[kPadded];
  int count = 0;

  sift::Gradient gradient(int i) const { return {gx[i], gy[i]}; }
};

/// Calls `consume(batch)` until it has seen the pixels `columns(y)` of each of `rows`. A batch is
/// padded to whole vectors with gradients of zero.
template <int N, class Columns, class Consume>
void for_each_batch(const sift::Plane& level, int centre_x, int centre_y, sift::Span rows,
                    Columns columns, Consume consume) {
  using V = Floats<N>;
  const typename V::Vector zero = {};
  typename V::Vector ramp;
  for (int slot = 0; slot < N; ++slot) ramp[slot] = static_cast<float>(slot);

  GradientBatch batch;
  const auto flush = [&] {
    for (float* array : {batch.dx, batch.dy, batch.gx, batch.gy}) V::at(array + batch.count) = zero;
    batch.count = round_up(batch.count, N);
    consume(batch);
    batch.count = 0;
  };
  for (int y = rows.first; y <= rows.last; ++y) {
    const sift::Span span = columns(y);
    const float* row = level.row(y);
    // A row's last vector runs over; the next row overwrites the excess.
    for (int x = span.first; x <= span.last; x += N) {
      const int at = batch.count;
      V::at(batch.dx + at) = ramp + static_cast<float>(x - centre_x);
      V::at(batch.dy + at) = zero + static_cast<float>(y - centre_y);
      V::at(batch.gx + at) = V::at(row + x + 1) - V::at(row + x - 1);
      V::at(batch.gy + at) = V::at(row + x - level.pitch) - V::at(row + x + level.pitch);
      batch.count += lesser(N, span.last + 1 - x);
      if (batch.count > GradientBatch::kCapacity - N) flush();
    }
  }
  flush();
}

}  // namespace cudasift::cpu
