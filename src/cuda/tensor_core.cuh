#pragma once

// The warp-wide matrix instructions that the extractor uses. In mma.m16n8k8, lane 4g + t holds two
// neighbouring elements of each operand: A[g][2t..] and A[g + 8][2t..], B[2t..][g], and the result
// as it holds A. In mma.m16n8k16 it holds a second such share of A and B, 8 further along k.

#include <cuda_fp16.h>

namespace cudasift::gpu {

__device__ inline unsigned as_bits(__half2 pair) { return reinterpret_cast<unsigned&>(pair); }
__device__ inline __half2 as_pair(unsigned bits) { return reinterpret_cast<__half2&>(bits); }

/// A lane's share of a 16 x 8 matrix of halves.
struct Fragment {
  __half2 top;
  __half2 bottom;
};

/// A lane's share of a 16 x 16 matrix: one first operand, or two second ones.
struct SquareFragment {
  __half2 at[4];
};

/// a * b + c, in half precision.
__device__ inline Fragment multiply_add(const Fragment& a, __half2 b, const Fragment& c) {
  unsigned top;
  unsigned bottom;
  asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%5, %6};"
      : "=r"(top), "=r"(bottom)
      : "r"(as_bits(a.top)), "r"(as_bits(a.bottom)), "r"(as_bits(b)), "r"(as_bits(c.top)),
        "r"(as_bits(c.bottom)));
  return {as_pair(top), as_pair(bottom)};
}

/// sums += a * b
__device__ inline void accumulate(const Fragment& a, __half2 b, float (&sums)[4]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(as_bits(a.top)), "r"(as_bits(a.bottom)), "r"(as_bits(b)));
}

/// sums += a * b, for both of b's groups of 8 columns.
__device__ inline void accumulate(const SquareFragment& a, const SquareFragment& b,
                                  float (&sums)[2][4]) {
#pragma unroll
  for (int group = 0; group < 2; ++group) {
    float(&c)[4] = sums[group];
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(as_bits(a.at[0])), "r"(as_bits(a.at[1])), "r"(as_bits(a.at[2])),
          "r"(as_bits(a.at[3])), "r"(as_bits(b.at[2 * group])), "r"(as_bits(b.at[2 * group + 1])));
#else
    accumulate({a.at[0], a.at[1]}, b.at[2 * group], c);
    accumulate({a.at[2], a.at[3]}, b.at[2 * group + 1], c);
#endif
  }
}

/// A second operand from 16 x 16 halves in shared memory, whose rows are its k. Lanes 0 to 15 name
/// the rows' starts, and the others their middles.
__device__ inline SquareFragment load_operand(const __half* row) {
  unsigned at[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(at[0]), "=r"(at[1]), "=r"(at[2]), "=r"(at[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
  return {{as_pair(at[0]), as_pair(at[1]), as_pair(at[2]), as_pair(at[3])}};
}

}  // namespace cudasift::gpu
