#include "io/cuda/batch_decoder.hpp"

#include <algorithm>

#include <cudasift/error.hpp>

#include "base/arena.hpp"

namespace cudasift::io {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw CudaError(cudaGetErrorString(error), error);
}

template <class Element>
void upload(Element* target, const Element* source, std::size_t count, cudaStream_t stream) {
  check(cudaMemcpyAsync(target, source, count * sizeof(Element), cudaMemcpyHostToDevice, stream));
}

}  // namespace

JpegArrays::JpegArrays(const Scan& scan, int orientation, void* memory) {
  const std::size_t pixels = std::size_t{1} * scan.format.width * scan.format.height;
  Arena arena(memory);
  stored = arena.take<std::uint8_t>(pixels);
  shown = orientation == 1 ? stored : arena.take<std::uint8_t>(pixels);
  format = arena.take<ScanFormat>(1);
  interval_ends = arena.take<std::uint32_t>(scan.interval_ends.size());
  data = arena.take<std::uint8_t>(scan.data.size());
  bytes = arena.used();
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
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), is_refused), jobs.end());
  if (jobs.empty()) return;
  // The engines take files in turn, so this gives each a like share.
  std::sort(jobs.begin(), jobs.end(), [](const JpegJob* a, const JpegJob* b) {
    return a->scan.data.size() > b->scan.data.size();
  });
  std::vector<Nvjpeg::Picture> pictures;
  pictures.reserve(jobs.size());
  for (const JpegJob* job : jobs)
    pictures.push_back({&job->file, job->arrays.stored, job->scan.format.width});
  const bool is_accepted = nvjpeg_->decode(pictures, decoding_.get());
  cudaGetLastError();  // A refusal may leave one behind, and a lost card's comes again.

  auto* const scans = scans_.as<DeviceScan>();
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const auto& [file, scan, orientation, arrays, is_decoded] = *jobs[index];
    upload(arrays.format, &scan.format, 1, checking_.get());
    upload(arrays.interval_ends, scan.interval_ends.data(), scan.interval_ends.size(),
           checking_.get());
    upload(arrays.data, scan.data.data(), scan.data.size(), checking_.get());
    scans[index] = {arrays.format, arrays.interval_ends, arrays.data, false};
    if (orientation == 1) continue;
    check(turn(arrays.stored, scan.format.width, scan.format.height, orientation, arrays.shown,
               decoding_.get()));
  }
  check(check_scans(scans, static_cast<int>(jobs.size()), checking_.get()));
  for (cudaStream_t stream : {checking_.get(), decoding_.get()}) {
    check(cudaEventRecord(finished_.get(), stream));
    check(cudaEventSynchronize(finished_.get()));
  }
  for (std::size_t index = 0; index < jobs.size(); ++index)
    jobs[index]->is_decoded = is_accepted && scans[index].is_sound;
}

}  // namespace cudasift::io
