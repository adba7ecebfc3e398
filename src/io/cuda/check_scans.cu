// A thread for each chunk of a scan's bits, with blocks along x and files along y.
//
// A thread cannot know where the first JPEG block of its chunk begins, so it guesses. Huffman codes
// fall in step by themselves, so its walk mostly ends in the right place all the same. Each thread
// then walks again from where its neighbour ended, until nothing changes.
//
// The second kernel trusts none of that. If each chunk's walk from its neighbour's end is sound and
// arrives at its own, the chunks form one sound walk from the start.

#include "io/cuda/kernels.hpp"

namespace cudasift::io {
namespace {

constexpr int kThreads = 256;
// A block begins with this many of the chunks before its own, to fall in step.
constexpr int kRunUp = 16;
constexpr int kOwnChunks = kThreads - kRunUp;

// Every thread of the block must call it.
__device__ ScanWalker make_walker(const DeviceScan& scan) {
  __shared__ ScanFormat format;
  for (int word = threadIdx.x; word < sizeof format / sizeof(int); word += blockDim.x) {
    reinterpret_cast<int*>(&format)[word] = reinterpret_cast<const int*>(scan.format)[word];
  }
  __syncthreads();
  return {format, scan.interval_ends, scan.data};
}

__device__ std::uint32_t first_bit(const ScanWalker& walker, int chunk) {
  return min(max(chunk, 0) * kScanChunkBits, walker.bits());
}

// A cursor whose counts began at `start`, with them counted from where that one's began.
__device__ ScanCursor after(const ScanCursor& start, ScanCursor cursor) {
  if (cursor.has_restarted) return cursor;
  cursor.blocks += start.blocks;
  cursor.luma_dc += start.luma_dc;
  cursor.has_restarted = start.has_restarted;
  return cursor;
}

// The counts in `chunk_ends` begin with the first of the block's own chunks.
__global__ void __launch_bounds__(kThreads) guess_kernel(const DeviceScan* scans) {
  alignas(ScanCursor) __shared__ std::byte storage[kThreads * sizeof(ScanCursor)];
  auto* const ends = reinterpret_cast<ScanCursor*>(storage);
  const DeviceScan scan = scans[blockIdx.y];
  if (blockIdx.x * kOwnChunks >= scan.chunks) return;
  const ScanWalker walker = make_walker(scan);
  const int slot = threadIdx.x;
  const int chunk = static_cast<int>(blockIdx.x) * kOwnChunks + slot - kRunUp;

  ScanCursor start{first_bit(walker, chunk)};
  for (bool has_moved = true; __syncthreads_or(has_moved);) {
    if (has_moved) ends[slot] = walker.walk(start, first_bit(walker, chunk + 1));
    __syncthreads();
    const ScanCursor before = slot > 0 ? ends[slot - 1] : start;
    has_moved = before.bit != start.bit || before.place_in_mcu != start.place_in_mcu;
    start = {before.bit, before.place_in_mcu};
  }

  if (slot < kRunUp || chunk >= scan.chunks) return;
  ScanCursor end = ends[slot];
  for (int earlier = slot - 1; earlier >= kRunUp && !end.has_restarted; --earlier)
    end = after(ends[earlier], end);
  scan.chunk_ends[chunk] = end;
}

__device__ ScanCursor end_of(const DeviceScan& scan, int chunk) {
  if (chunk < 0) return {};
  ScanCursor end = scan.chunk_ends[chunk];
  for (int last = chunk - chunk % kOwnChunks - 1; last >= 0 && !end.has_restarted;
       last -= kOwnChunks)
    end = after(scan.chunk_ends[last], end);
  end.is_sound = true;
  return end;
}

__global__ void __launch_bounds__(kThreads) verify_kernel(DeviceScan* scans) {
  const DeviceScan scan = scans[blockIdx.y];
  if (blockIdx.x * kThreads >= scan.chunks) return;
  const ScanWalker walker = make_walker(scan);
  const int chunk = blockIdx.x * kThreads + threadIdx.x;
  if (chunk >= scan.chunks) return;
  const ScanCursor walked = walker.walk(end_of(scan, chunk - 1), first_bit(walker, chunk + 1));
  const ScanCursor guessed = end_of(scan, chunk);
  if (!walked.is_sound || walked.bit != guessed.bit ||
      walked.place_in_mcu != guessed.place_in_mcu || walked.blocks != guessed.blocks ||
      walked.luma_dc != guessed.luma_dc) {
    scans[blockIdx.y].is_sound = false;
  }
}

}  // namespace

cudaError_t check_scans(DeviceScan* scans, int count, cudaStream_t stream) {
  int chunks = 0;
  for (int index = 0; index < count; ++index) chunks = max(chunks, scans[index].chunks);
  guess_kernel<<<dim3(ceil_div(chunks, kOwnChunks), count), kThreads, 0, stream>>>(scans);
  verify_kernel<<<dim3(ceil_div(chunks, kThreads), count), kThreads, 0, stream>>>(scans);
  return cudaGetLastError();
}

}  // namespace cudasift::io
