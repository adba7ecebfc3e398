#pragma once

// Maths for both back ends, good to about six digits: one instruction on the GPU, vectorisable on
// the CPU.

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/host_device.hpp"

namespace cudasift {

inline constexpr float kPi = std::numbers::pi_v<float>;

// std::fmin and std::fmax handle NaN in a way that x86 cannot vectorise.
template <class T>
CUDASIFT_HD T lesser(T a, T b) {
#ifdef __CUDA_ARCH__
  return min(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class T>
CUDASIFT_HD T greater(T a, T b) {
#ifdef __CUDA_ARCH__
  return max(a, b);
#else
  return a > b ? a : b;
#endif
}

/// NaN becomes `low`.
template <class T>
CUDASIFT_HD T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

CUDASIFT_HD int count_bits(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

/// To the nearest integer, halves to even.
CUDASIFT_HD int round_to_int(float value) { return static_cast<int>(std::rint(value)); }

/// The place of the lowest bit that is set, of which there must be one.
CUDASIFT_HD int lowest_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

CUDASIFT_HD float fast_divide(float numerator, float denominator) {
#ifdef __CUDA_ARCH__
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(denominator));
  return numerator * reciprocal;
#else
  return numerator / denominator;
#endif
}

CUDASIFT_HD float fast_sqrt(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return std::sqrt(value);
#endif
}

/// 2 to a power between -120 and 120.
CUDASIFT_HD float fast_exp2(float power) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
  return power;
#else
  constexpr int kExponentBias = 127;
  const int exponent = static_cast<int>(power + (kExponentBias + 0.5F));
  const float r =
      (power - static_cast<float>(exponent - kExponentBias)) * std::numbers::ln2_v<float>;
  const float exp_r = 1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120)))));
  return exp_r * bit_cast<float>(static_cast<std::uint32_t>(exponent) << 23);
#endif
}

/// `rise / run` for 0 <= rise <= run, and 0 where both are.
CUDASIFT_HD float slope(float rise, float run) {
#ifdef __CUDA_ARCH__
  return __saturatef(fast_divide(rise, run));  // Turns NaN into 0 at no cost.
#else
  return rise / (run + 1e-16F);
#endif
}

/// The direction of (x, y) in [-Steps / 2, Steps / 2], for a circle of that many steps.
///
/// The polynomial is off by up to 0.01 degrees. OpenCV's arctangent is off in the same way, which
/// decides the bin of a gradient near a bin's edge, so an exact one would lose parity.
template <int Steps>
CUDASIFT_HD float direction(float x, float y) {
  constexpr float kPerRadian = Steps / (2 * kPi);
  constexpr float kC1 = 0.99978784F * kPerRadian;
  constexpr float kC3 = -0.32580840F * kPerRadian;
  constexpr float kC5 = 0.15557865F * kPerRadian;
  constexpr float kC7 = -0.04432656F * kPerRadian;
  const float across = std::fabs(x);
  const float up = std::fabs(y);
  const float t = slope(lesser(across, up), greater(across, up));
  const float t2 = t * t;
  float angle = t * (kC1 + t2 * (kC3 + t2 * (kC5 + t2 * kC7)));
  angle = up > across ? Steps / 4.F - angle : angle;
  angle = x < 0 ? Steps / 2.F - angle : angle;
  return std::copysign(angle, y);
}

}  // namespace cudasift
