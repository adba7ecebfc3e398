// Callers queue their files for one thread, which decodes all that have gathered as the next batch.

#include "io/card_decoder.hpp"

#include <atomic>
#include <future>
#include <thread>

#include <cudasift/stream.hpp>

#include "dispatch/shared_budget.hpp"
#include "io/cuda/batch_decoder.hpp"
#include "io/orientation.hpp"

namespace cudasift::io {
namespace {

constexpr std::size_t kShareBytes = 1 << 20;

// What one file uses while it is on the card.
struct Slot {
  Buffer memory;
  DeviceStream stream;
};

class QueuedDecoder final : public CardDecoder {
 public:
  QueuedDecoder(Device device, std::size_t memory_bytes)
      : shares_(static_cast<int>(memory_bytes / kShareBytes)),
        memory_(shares_,
                [device](int shares) {
                  return std::make_unique<Slot>(
                      Slot{{shares * kShareBytes, device}, DeviceStream(device)});
                }),
        thread_([this, device] { serve(device); }) {}

  ~QueuedDecoder() override {
    close();
    thread_.join();
  }

  bool is_ready() const override { return is_ready_; }
  std::optional<std::string> wait_for_start() const override { return start_result_.get(); }

  std::optional<Features> decode(const ImageFile& file, Turn turn,
                                 const Extract& extract) override {
    const std::optional<Scan> scan = read_scan(file.bytes());
    if (!scan) return std::nullopt;
    const int orientation = turn == Turn::as_shown ? file.metadata().orientation : 1;
    const int shares =
        static_cast<int>(ceil_div(JpegArrays(*scan, orientation, nullptr).bytes, kShareBytes));
    // With room for few at once, most engines would idle and the CPU be quicker.
    constexpr int kLeastAtOnce = 4;
    if (kLeastAtOnce * shares > shares_) return std::nullopt;

    return memory_.use(shares, [&](Slot& slot) -> std::optional<Features> {
      JpegJob job{
          file.bytes(), scan->format, orientation, {*scan, orientation, slot.memory.data()}};
      job.arrays.upload(*scan, slot.memory, slot.stream);
      wait_for_batch(job);
      if (!job.is_decoded) return std::nullopt;
      ImageView luma{job.arrays.shown, scan->format.width, scan->format.height};
      if (swaps_sides(orientation)) std::swap(luma.width, luma.height);
      luma.memory = Memory::device;
      return extract(luma, slot.stream);
    });
  }

 private:
  // Dropping the promise ends its caller's wait.
  struct Entry {
    JpegJob* job;
    std::promise<void> turn;
  };

  void wait_for_batch(JpegJob& job) {
    std::unique_lock lock(mutex_);
    if (is_closed_) return;
    const std::future<void> ended = waiting_.emplace_back(Entry{&job, {}}).turn.get_future();
    lock.unlock();
    has_work_.notify_one();
    ended.wait();
  }

  // Empty once it is closed. A batch that left some engines idle in its last round would take as
  // long as a full one.
  std::vector<Entry> next_batch(std::size_t engines) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return is_closed_ || !waiting_.empty(); });
    std::size_t count = std::min(waiting_.size(), BatchDecoder::kMostFiles);
    if (count > engines) count -= count % engines;
    std::vector<Entry> batch;
    for (; batch.size() < count; waiting_.pop_front()) batch.push_back(std::move(waiting_.front()));
    return batch;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_ready_ = false;
    is_closed_ = true;
    waiting_.clear();
    has_work_.notify_one();
  }

  void serve(Device device) {
    std::optional<BatchDecoder> decoder;
    try {
      decoder.emplace(device);
    } catch (const std::exception& error) {
      return started_.set_value(error.what());
    }
    is_ready_ = true;
    started_.set_value(std::nullopt);
    try {
      for (std::vector<Entry> batch; !(batch = next_batch(decoder->engines())).empty();
           batch.clear()) {
        std::vector<JpegJob*> jobs(batch.size());
        for (std::size_t index = 0; index < batch.size(); ++index) jobs[index] = batch[index].job;
        decoder->decode(std::move(jobs));
      }
    } catch (const std::exception&) {
      close();  // The CPU takes over, and the dispatcher reports the card if it is lost.
    }
  }

  const int shares_;
  dispatch::SharedBudget<Slot> memory_;
  std::promise<std::optional<std::string>> started_;
  const std::shared_future<std::optional<std::string>> start_result_ = started_.get_future();
  std::atomic<bool> is_ready_ = false;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<Entry> waiting_;
  bool is_closed_ = false;
  std::thread thread_;  // Last: it uses the rest.
};

}  // namespace

std::unique_ptr<CardDecoder> make_card_decoder(Device device, std::size_t memory_bytes) {
  return std::make_unique<QueuedDecoder>(device, memory_bytes);
}

}  // namespace cudasift::io
