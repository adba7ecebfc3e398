#include "io/cuda/batch_decoder.hpp"

#include <algorithm>

#include <cudasift/error.hpp>

#include "base/arena.hpp"

namespace cudasift::io {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw CudaError(cudaGetErrorString(error), error);
}

}  // namespace

JpegArrays::JpegArrays(const Scan& source, int orientation, void* memory) {
  const std::size_t pixels = std::size_t{1} * source.format.width * source.format.height;
  const int chunks = static_cast<int>(ceil_div(source.interval_ends.back(), kScanChunkBits));
  Arena arena(memory);
  stored = arena.take<std::uint8_t>(pixels);
  shown = orientation == 1 ? stored : arena.take<std::uint8_t>(pixels);
  scan = {arena.take<ScanFormat>(1), arena.take<std::uint32_t>(source.interval_ends.size()),
          arena.take<std::uint8_t>(source.data.size()), chunks, arena.take<ScanCursor>(chunks)};
  bytes = arena.used();
}

void JpegArrays::upload(const Scan& source, Buffer& memory, Stream stream) const {
  const auto write = [&](const auto* place, const auto* first, std::size_t count) {
    memory.write(first, count * sizeof *first,
                 reinterpret_cast<const std::byte*>(place) - memory.as<std::byte>(), stream);
  };
  write(scan.format, &source.format, 1);
  write(scan.interval_ends, source.interval_ends.data(), source.interval_ends.size());
  write(scan.data, source.data.data(), source.data.size());
}

// The extractors' kernels fill the card, and would otherwise keep these short ones waiting.
BatchDecoder::Owner<cudaStream_t> BatchDecoder::make_urgent_stream() {
  int least = 0;
  int greatest = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest));
  return {stream, cudaStreamDestroy};
}

BatchDecoder::BatchDecoder(Device device) {
  check(cudaSetDevice(device.index()));
  nvjpeg_.emplace();
  scans_ = Buffer(kMostFiles * sizeof(DeviceScan), device, Memory::pinned);
  decoding_ = make_urgent_stream();
  checking_ = make_urgent_stream();
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming));
  finished_ = {event, cudaEventDestroy};
}

void BatchDecoder::decode(std::vector<JpegJob*> jobs) {
  const auto is_refused = [&](const JpegJob* job) { return !nvjpeg_->supports(job->file); };
  std::erase_if(jobs, is_refused);
  if (jobs.empty()) return;
  // The engines take files in turn, so this gives each a like share.
  std::ranges::sort(
      jobs, [](const JpegJob* a, const JpegJob* b) { return a->file.size() > b->file.size(); });
  auto* const scans = scans_.as<DeviceScan>();
  std::vector<Nvjpeg::Picture> pictures;
  for (const JpegJob* job : jobs) {
    scans[pictures.size()] = job->arrays.scan;
    pictures.push_back({&job->file, job->arrays.stored, job->format.width});
  }
  check(check_scans(scans, static_cast<int>(jobs.size()), checking_.get()));
  const bool is_accepted = nvjpeg_->decode(pictures, decoding_.get());
  cudaGetLastError();  // A refusal may leave one behind, and a lost card's comes again.
  for (const JpegJob* job : jobs) {
    if (job->orientation == 1) continue;
    check(turn(job->arrays.stored, job->format.width, job->format.height, job->orientation,
               job->arrays.shown, decoding_.get()));
  }
  for (cudaStream_t stream : {checking_.get(), decoding_.get()}) {
    check(cudaEventRecord(finished_.get(), stream));
    check(cudaEventSynchronize(finished_.get()));
  }
  for (std::size_t index = 0; index < jobs.size(); ++index)
    jobs[index]->is_decoded = is_accepted && scans[index].is_sound;
}

}  // namespace cudasift::io
