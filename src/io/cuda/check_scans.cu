// One block a file, and a thread for each of its equal chunks of bits.
//
// A thread cannot know where the first block of its chunk begins, so it guesses. Huffman codes fall
// in step by themselves, so its walk mostly ends in the right place all the same. Each thread then
// walks again from where its neighbour ended, until nothing changes.

#include "io/cuda/kernels.hpp"

namespace cudasift::io {
namespace {

constexpr int kThreads = 512;
// A walk needs some hundred bytes to fall in step with the MCUs of a colour file.
constexpr std::uint32_t kLeastChunkBits = 4096;
// Regular patterns may never fall in step. Such a file is left to the CPU.
constexpr int kMostRounds = 32;

__global__ void __launch_bounds__(kThreads) check_scans_kernel(DeviceScan* scans) {
  __shared__ ScanFormat format;
  alignas(ScanCursor) __shared__ std::byte storage[kThreads * sizeof(ScanCursor)];
  auto* const exits = reinterpret_cast<ScanCursor*>(storage);
  const DeviceScan scan = scans[blockIdx.x];
  const int chunk = threadIdx.x;
  for (int word = chunk; word < sizeof format / sizeof(int); word += kThreads) {
    reinterpret_cast<int*>(&format)[word] = reinterpret_cast<const int*>(scan.format)[word];
  }
  __syncthreads();

  const ScanWalker walker(format, scan.interval_ends, scan.data);
  const std::uint32_t chunk_bits = max(walker.bits() / kThreads + 1, kLeastChunkBits);
  const std::uint32_t until = min((chunk + 1) * chunk_bits, walker.bits());
  ScanCursor entry{min(chunk * chunk_bits, walker.bits())};
  bool has_moved = true;
  for (int round = 0; __syncthreads_or(has_moved) && round < kMostRounds; ++round) {
    if (has_moved) exits[chunk] = walker.walk(entry, until);
    __syncthreads();
    const ScanCursor before = chunk > 0 ? exits[chunk - 1] : ScanCursor{};
    has_moved = before.bit != entry.bit || before.place_in_mcu != entry.place_in_mcu;
    entry = {before.bit, before.place_in_mcu};
  }

  // The walks counted from 0. With the true counts, one more can check them.
  for (int earlier = chunk - 1; earlier >= 0; --earlier) {
    entry.blocks += exits[earlier].blocks;
    entry.luma_dc += exits[earlier].luma_dc;
    if (exits[earlier].has_restarted) break;
  }
  const bool is_sound = __syncthreads_and(!has_moved && walker.walk(entry, until).is_sound);
  if (chunk == 0) scans[blockIdx.x].is_sound = is_sound;
}

}  // namespace

cudaError_t check_scans(DeviceScan* scans, int count, cudaStream_t stream) {
  check_scans_kernel<<<count, kThreads, 0, stream>>>(scans);
  return cudaGetLastError();
}

}  // namespace cudasift::io
