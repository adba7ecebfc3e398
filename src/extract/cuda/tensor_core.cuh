#pragma once

// The warp-wide matrix instructions that the extractor uses. In mma.m16n8k16, lane 4g + t holds
// pairs of neighbouring elements: A[g][2t..] and A[g + 8][2t..], then the same 8 further along k;
// B[2t..][g], then the same 8 further along k; and the sums C[g][2t..] and C[g + 8][2t..].

#include <cuda_fp16.h>

namespace cudasift::gpu {

__device__ inline unsigned as_bits(__half2 pair) { return reinterpret_cast<unsigned&>(pair); }
__device__ inline __half2 as_pair(unsigned bits) { return reinterpret_cast<__half2&>(bits); }

/// Two floats as their high halves and their low halves.
struct SplitPair {
  __half2 high;
  __half2 low;

  SplitPair() = default;
  __device__ SplitPair(float first, float second)
      : high(__floats2half2_rn(first, second)),
        low(__floats2half2_rn(first - __low2float(high), second - __high2float(high))) {}
};

/// A lane's share of a 16 x 16 matrix: one first operand, or two second ones.
struct SquareFragment {
  __half2 at[4];
};

/// sums += a * b, where b is 16 x 8.
__device__ inline void accumulate(const SquareFragment& a, __half2 b0, __half2 b1,
                                  float (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, "
      "{%0, %1, %2, %3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, "
      "{%0, %1, %2, %3};"
#endif
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(as_bits(a.at[0])), "r"(as_bits(a.at[1])), "r"(as_bits(a.at[2])), "r"(as_bits(a.at[3])),
        "r"(as_bits(b0)), "r"(as_bits(b1)));
}

/// The same for both of b's groups of 8 columns.
__device__ inline void accumulate(const SquareFragment& a, const SquareFragment& b,
                                  float (&sums)[2][4]) {
  accumulate(a, b.at[0], b.at[1], sums[0]);
  accumulate(a, b.at[2], b.at[3], sums[1]);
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
