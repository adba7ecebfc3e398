#include <cudasift/file_dispatcher.hpp>

#include <algorithm>
#include <atomic>

#include "dispatch/scheduler.hpp"
#include "dispatch/shared_budget.hpp"
#include "io/card_decoder.hpp"
#include "io/formats.hpp"
#include "io/pixel_request.hpp"

namespace cudasift {
namespace {

// A core decodes about this much JPEG in the time that a card's decoder takes to start and stop.
constexpr std::uintmax_t kBytesPerCoreAndStart = 56 << 20;

// Room for a few batches of ordinary photographs, and never much beside the extractors' limit.
std::size_t pixel_budget(const Options& options, Device device) {
  const std::size_t limit =
      options.memory_limit > 0 ? options.memory_limit : device_info(device).memory_bytes / 2;
  return std::min(limit / 8, std::size_t{1} << 30);
}

// With no GPU, the CPU's worker keeps to the same cores as the decoding.
std::vector<Device> or_default(std::vector<Device> devices, const DecodingOptions& decoding) {
  if (devices.empty()) devices = cuda_devices();
  return devices.empty() ? std::vector{Device::cpu(decoding.threads)} : devices;
}

struct Card {
  std::unique_ptr<io::CardDecoder> decoder;
  std::atomic<int> files_in_flight = 0;
};

}  // namespace

struct FileDispatcher::Files {
  Files(Dispatcher& its_dispatcher, const Options& sift_options, const DecodingOptions& decoding)
      : dispatcher(its_dispatcher),
        options(sift_options),
        devices(dispatcher.report()),
        cores(Device::cpu(decoding.threads).threads()),
        choice(devices.front().device.is_cuda() ? decoding.jpeg : JpegDecoder::cpu),
        // While one thread waits for a GPU, another can decode on its core.
        cpu_threads((devices.front().device.is_cuda() ? 2 : 1) * cores +
                    static_cast<int>(devices.size())),
        cpu_turns(cpu_threads, [](int /*shares*/) { return std::make_unique<bool>(); }) {
    if (choice == JpegDecoder::card) start_cards();
  }

  void start_cards() {
    std::call_once(cards_started, [&] {
      for (const DeviceReport& report : devices) {
        const auto is_same = [&](const DeviceReport& other) {
          return other.device == report.device;
        };
        if (&report != &*std::ranges::find_if(devices, is_same)) continue;
        auto decoder = io::make_card_decoder(report.device, pixel_budget(options, report.device));
        if (decoder) cards.emplace_back().decoder = std::move(decoder);
      }
      card_count = static_cast<int>(cards.size());
    });
  }

  void count_jpeg(std::uintmax_t bytes) {
    if (choice == JpegDecoder::automatic && bytes >= cores * kBytesPerCoreAndStart) start_cards();
  }

  // The ready card with the fewest files in flight, or null.
  Card* free_card() {
    Card* best = nullptr;
    for (int index = 0; index < card_count; ++index) {
      Card& card = cards[index];
      if (choice == JpegDecoder::card) card.decoder->wait_for_start();
      if (!card.decoder->is_ready()) continue;
      if (best == nullptr || card.files_in_flight < best->files_in_flight) best = &card;
    }
    return best;
  }

  std::optional<Features> extract_on(Card& card, const ImageFile& file,
                                     const FileRequest& request) {
    const auto extract_luma = [&](const ImageView& luma, Stream stream) {
      const ImageView pixels = io::with_levels(luma, request.white_level, request.black_level);
      return dispatcher.submit(Request{pixels, request.mask, nullptr, request.detect_only}, stream)
          .get();
    };
    std::optional<Features> features;
    ++card.files_in_flight;
    try {
      features = card.decoder->decode(file, request.turn, extract_luma);
    } catch (const Cancelled&) {
      --card.files_in_flight;
      throw;
    } catch (const Error&) {
      // The CPU's attempt gives a bad file's error, and lets any other device take a good one.
    }
    --card.files_in_flight;
    decoded_on_cards += features ? 1 : 0;
    return features;
  }

  Features extract(const FileRequest& request) {
    const auto* path = std::get_if<std::filesystem::path>(&request.file);
    const ImageFile file = path != nullptr ? ImageFile(*path) : std::get<ImageFile>(request.file);
    bool suits_cards = io::is_jpeg(file.bytes()) && request.page.value_or(0) == 0;
    if (suits_cards) count_jpeg(jpeg_bytes += file.bytes().size());

    std::optional<Features> features;
    while (!features) {
      if (Card* card = suits_cards ? free_card() : nullptr) {
        features = extract_on(*card, file, request);
        suits_cards = false;
        continue;
      }
      cpu_turns.use(1, [&](bool& /*turn*/) {
        if (suits_cards && free_card() != nullptr) return;  // It has started while this one waited.
        Image image = file.decode(request.page, request.turn);
        features = dispatcher.submit(io::pixel_request(request, image)).get();
      });
    }
    return std::move(*features);
  }

  // Its threads start with the first file, as many users send pixels alone.
  dispatch::Scheduler& queue() {
    std::call_once(queue_started, [&] {
      const int gpus = choice == JpegDecoder::cpu ? 0 : static_cast<int>(devices.size());
      const int threads = std::max(cpu_threads, gpus * io::CardDecoder::kUsefulThreads);
      scheduler.emplace(std::vector{Device::cpu(1)}, threads, threads,
                        dispatch::WorkerHooks{[](int) {}, [](int) { return true; }});
      has_queue = true;
    });
    return *scheduler;
  }

  Dispatcher& dispatcher;
  const Options options;
  const std::vector<DeviceReport> devices;
  const int cores;
  const JpegDecoder choice;
  const int cpu_threads;
  dispatch::SharedBudget<bool> cpu_turns;  // They also bound the decoded images in host memory.
  std::atomic<std::uintmax_t> jpeg_bytes = 0;
  std::atomic<std::size_t> decoded_on_cards = 0;
  std::once_flag cards_started;
  std::deque<Card> cards;
  std::atomic<int> card_count = 0;  // Set once `cards` no longer changes.
  std::once_flag queue_started;
  std::atomic<bool> has_queue = false;
  std::optional<dispatch::Scheduler> scheduler;  // Last: its threads use the rest.
};

FileDispatcher::FileDispatcher(const Options& options, const std::vector<Device>& devices,
                               const DispatcherOptions& dispatch, const DecodingOptions& decoding)
    : Dispatcher(options, or_default(devices, decoding), dispatch),
      files_(std::make_unique<Files>(*this, options, decoding)) {}

FileDispatcher::~FileDispatcher() = default;

Features FileDispatcher::extract(const FileRequest& request) { return files_->extract(request); }

std::future<Features> FileDispatcher::submit(FileRequest request) {
  struct Submission {
    FileRequest request;
    Features features{};
    std::promise<Features> promise{};
  };
  const auto submission = std::make_shared<Submission>(Submission{std::move(request)});
  std::future<Features> future = submission->promise.get_future();
  const auto finish = [submission](const std::exception_ptr& error) {
    submission->request = {};
    if (error) return submission->promise.set_exception(error);
    submission->promise.set_value(std::move(submission->features));
  };
  Files& files = *files_;
  files.queue().submit({[&files, submission](int /*worker*/) {
                          submission->features = files.extract(submission->request);
                        },
                        finish,
                        {}});
  return future;
}

void FileDispatcher::expect_jpeg(std::uintmax_t bytes) { files_->count_jpeg(bytes); }

int FileDispatcher::useful_threads() const {
  return std::max(files_->cpu_threads, files_->card_count * io::CardDecoder::kUsefulThreads);
}

std::size_t FileDispatcher::decoded_on_cards() const { return files_->decoded_on_cards; }

void FileDispatcher::cancel() {
  if (files_->has_queue) files_->scheduler->cancel();
  Dispatcher::cancel();
}

std::optional<std::string> why_cpu_decodes_jpeg(Device device) {
  if (!device.is_cuda()) return "it is no GPU";
  const std::unique_ptr<io::CardDecoder> decoder = io::make_card_decoder(device, 0);
  return decoder ? decoder->wait_for_start() : "this build has no nvJPEG";
}

#ifndef CUDASIFT_HAS_NVJPEG
std::unique_ptr<io::CardDecoder> io::make_card_decoder(Device, std::size_t) { return nullptr; }
#endif

}  // namespace cudasift
