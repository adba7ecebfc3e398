#include "match/cpu/projection.hpp"

#include <algorithm>
#include <vector>

namespace cudasift::match {
namespace {

using Vector = std::array<float, kDescriptorBytes>;

float dot(const Vector& a, const Vector& b) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < kDescriptorBytes; ++i) sum += a[i] * b[i];
  return sum;
}

void add_times(Vector& to, float factor, const Vector& more) {
#pragma omp simd
  for (int i = 0; i < kDescriptorBytes; ++i) to[i] += factor * more[i];
}

// Leaves the rows with a mean of zero, and returns what it was.
Vector centre(std::vector<Vector>& rows) {
  Vector mean{};
  for (const Vector& row : rows) add_times(mean, 1.0F / rows.size(), row);
  for (Vector& row : rows) add_times(row, -1, mean);
  return mean;
}

// A little is added along every axis, so that no vector vanishes when it is multiplied by this.
std::vector<Vector> scatter_matrix(const std::vector<Vector>& rows) {
  std::vector<Vector> scatter(kDescriptorBytes);
  float trace = 0;
  for (int i = 0; i < kDescriptorBytes; ++i) {
    for (const Vector& row : rows) add_times(scatter[i], row[i], row);
    trace += scatter[i][i];
  }
  for (int i = 0; i < kDescriptorBytes; ++i) scatter[i][i] += 1e-3F * trace + 1;
  return scatter;
}

// Gram and Schmidt's method. Its second pass takes out what rounding has left of the first.
void orthonormalise(std::vector<Vector>& axes) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    for (int pass = 0; pass < 2; ++pass) {
      for (auto earlier = axes.begin(); earlier != axis; ++earlier)
        add_times(*axis, -dot(*axis, *earlier), *earlier);
    }
    const float factor = 1 / sqrtf(dot(*axis, *axis));
    for (float& element : *axis) element *= factor;
  }
}

// By the power method. Rough axes cost only time, as any that are orthonormal give a true bound.
std::vector<Vector> main_axes(const std::vector<Vector>& scatter, int count) {
  constexpr int kSteps = 4;
  constexpr int kStride = 37;  // An odd one spreads the start over all cells and directions.
  std::vector<Vector> axes(count);
  for (int axis = 0; axis < count; ++axis) axes[axis][axis * kStride % kDescriptorBytes] = 1;
  for (int step = 0; step < kSteps; ++step) {
    for (Vector& axis : axes) {
      Vector product{};
      for (int i = 0; i < kDescriptorBytes; ++i) add_times(product, axis[i], scatter[i]);
      axis = product;
    }
    orthonormalise(axes);
  }
  return axes;
}

}  // namespace

Projection::Projection(const DescriptorSet& set, cpu::InstructionSet instructions) {
  constexpr int kSample = 512;
  std::vector<Vector> sample(kSample);
  for (int index = 0; index < kSample; ++index) {
    const auto row = static_cast<int>(std::int64_t{index} * set.rows.size() / kSample);
    std::copy_n(set.descriptor(row), kDescriptorBytes, sample[index].begin());
  }
  std::vector<Vector> axes;
  cpu::vectorise(instructions, [&](auto /*vector_width*/) {
    mean_ = centre(sample);
    axes = main_axes(scatter_matrix(sample), kAxes);
  });
  for (int i = 0; i < kDescriptorBytes; ++i) {
    for (int axis = 0; axis < kAxes; ++axis) weights_[i][axis] = kScale * axes[axis][i];
  }
}

}  // namespace cudasift::match
