#include <cudasift/dispatcher.hpp>

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

#include "base/require.hpp"
#include "dispatch/scheduler.hpp"
#include "dispatch/worker.hpp"

namespace cudasift {
namespace {

constexpr int kMaxLanes = 64;

std::vector<Device> checked_devices(std::vector<Device> devices) {
  if (devices.empty()) devices = cuda_devices();
  if (devices.empty()) devices = {Device::cpu()};
  const Device first = devices.front();
  for (const Device device : devices) {
    require(device.is_cuda() == first.is_cuda(), "devices has both ", first.to_string(), " and ",
            device.to_string(), "; it must be all GPUs or all CPU workers");
  }
  return devices;
}

// Throws for an absent GPU.
std::vector<int> compute_capabilities(const std::vector<Device>& devices) {
  std::vector<int> capabilities;
  capabilities.reserve(devices.size());
  for (const Device device : devices)
    capabilities.push_back(device_info(device).compute_capability);
  return capabilities;
}

int checked_lanes(int lanes, const std::vector<Device>& devices) {
  require(lanes >= 0 && lanes <= kMaxLanes, "lanes is ", lanes, "; it must be 0 to ", kMaxLanes);
  if (lanes > 0) return lanes;
  if (!devices.front().is_cuda()) return 1;
  // A lane's thread makes the host's copies, which for a dense image outlast its kernels.
  return std::clamp(Device::cpu().threads() / static_cast<int>(devices.size()), 2, 8);
}

std::size_t checked_capacity(int capacity, std::size_t all_lanes) {
  require(capacity >= 0, "queue_capacity is ", capacity, "; it must be 0 or more");
  return capacity > 0 ? capacity : 2 * all_lanes;
}

// The GPU whose device or managed memory holds `pointer`.
std::optional<Device> holder(const void* pointer) {
  const gpu::Location found = gpu::locate(pointer);
  if (found.memory != Memory::device && found.memory != Memory::managed) return std::nullopt;
  return Device::cuda(found.device);
}

// One image on its way from `submit` to its future.
struct Submission {
  void finish(const std::exception_ptr& error) {
    request.owner.reset();
    if (error) return promise.set_exception(error);
    promise.set_value(std::move(*features));
  }

  Request request;
  std::optional<gpu::Event> pixels_ready;  // Empty if they are ready now.
  std::optional<Features> features;
  std::promise<Features> promise;
};

}  // namespace

struct Dispatcher::State {
  State(const Options& sift_options, std::vector<Device> list, const DispatcherOptions& dispatch)
      : options(sift_options),
        devices(checked_devices(std::move(list))),
        kinds(compute_capabilities(devices)),
        lanes(checked_lanes(dispatch.lanes, devices)),
        workers(devices.size()),
        stripes(devices.size()),
        scheduler(
            devices, lanes * dispatch::threads_per_lane(devices.front()),
            checked_capacity(dispatch.queue_capacity, devices.size() * lanes),
            {[this](int worker) { start(worker); }, [this](int worker) { return is_alive(worker); },
             [this](int worker, const std::vector<void*>& batch) {
               extract_batch(worker, batch);
             }}) {}

  int count(Device device) const {
    return static_cast<int>(std::count(devices.begin(), devices.end(), device));
  }

  void start(int worker) {
    const Device device = devices[worker];
    workers[worker] = std::make_unique<dispatch::Worker>(options, device, lanes, count(device));
  }

  bool is_alive(int worker) const {
    return !devices[worker].is_cuda() || gpu::is_alive(devices[worker].index());
  }

  // Only devices of one kind give the same bytes. Null where `owner` has no such peer.
  OfferRound offer_for(int owner) {
    if (std::count(kinds.begin(), kinds.end(), kinds[owner]) == 1) return nullptr;
    return [this, owner](const std::shared_ptr<SharedRound>& round) {
      const auto help = [this, round](int worker) {
        workers[worker]->help(*round, stripes[worker]);
      };
      for (int peer = 0; peer < static_cast<int>(devices.size()); ++peer) {
        if (peer == owner || kinds[peer] != kinds[owner]) continue;
        scheduler.interpose({help, [](const std::exception_ptr&) {}, {}, peer});
      }
    };
  }

  // The GPU that holds the request's memory, if one does. Also marks the work that it must follow.
  std::optional<Device> place(Submission& submission, Stream stream) const {
    if (!devices.front().is_cuda()) return std::nullopt;
    std::optional<Device> home = holder(submission.request.image.data);
    if (!home) home = holder(submission.request.mask.data);
    if (home) {
      require(count(*home) > 0, "image or mask is on ", home->to_string(),
              ", which is not among the dispatcher's devices");
    }
    if (home || stream != nullptr) {
      const int device = home ? home->index() : gpu::current_device();
      const gpu::DeviceScope scope(device);
      require(!gpu::is_capturing(stream),
              "stream is being captured; a dispatcher cannot join a graph");
      gpu::Event& ready = submission.pixels_ready.emplace(device);
      ready.precede(stream, scope);  // Refuses a stream of another context.
      ready.record(stream);
    }
    return home;
  }

  void extract_batch(int worker, const std::vector<void*>& subjects) noexcept try {
    const auto submissions = subjects | std::views::transform([](void* subject) {
                               return static_cast<Submission*>(subject);
                             });
    const auto requests =
        submissions | std::views::transform([](const Submission* each) { return &each->request; });
    std::vector<Features> results = workers[worker]->extract_batch({std::from_range, requests});
    for (auto&& [submission, features] : std::views::zip(submissions, results))
      submission->features = std::move(features);
  } catch (const std::exception&) {
    // Each image now runs alone, so that only those that it concerns get the error.
  }

  dispatch::Task make_task(const std::shared_ptr<Submission>& submission, Stream stream) {
    const std::optional<Device> home = place(*submission, stream);
    const auto run = [this, submission, home](int worker) {
      if (submission->features) return;  // Its batch has done it.
      if (submission->pixels_ready) submission->pixels_ready->wait();
      const OfferRound offer = home ? nullptr : offer_for(worker);
      submission->features = workers[worker]->extract(submission->request, offer);
    };
    // An image that waits for its stream must not hold up others.
    const bool is_ready = !submission->pixels_ready || submission->pixels_ready->is_reached();
    const double share = is_ready ? dispatch::batch_share(submission->request, devices.front()) : 0;
    return {run,   [submission](const auto& error) { submission->finish(error); },
            home,  std::nullopt,
            share, submission.get()};
  }

  const Options options;
  const std::vector<Device> devices;
  const std::vector<int> kinds;
  const int lanes;
  std::vector<std::unique_ptr<dispatch::Worker>> workers;  // Each is null until it has started.
  std::vector<std::atomic<std::size_t>> stripes;
  dispatch::Scheduler scheduler;  // Last: its threads use the rest.
};

Dispatcher::Dispatcher(const Options& options, std::vector<Device> devices,
                       const DispatcherOptions& dispatch) {
  options.validate();
  state_ = std::make_unique<State>(options, std::move(devices), dispatch);
}

Dispatcher::Dispatcher(Dispatcher&&) noexcept = default;
Dispatcher& Dispatcher::operator=(Dispatcher&&) noexcept = default;
Dispatcher::~Dispatcher() = default;

std::future<Features> Dispatcher::submit(const ImageView& image, Stream stream) {
  Request request;
  request.image = image;
  return submit(std::move(request), stream);
}

std::future<Features> Dispatcher::submit(Request request, Stream stream) {
  const auto submission = std::make_shared<Submission>();
  submission->request = std::move(request);
  std::future<Features> future = submission->promise.get_future();
  try {
    state_->scheduler.submit(state_->make_task(submission, stream));
  } catch (const Error&) {
    submission->finish(std::current_exception());
  }
  return future;
}

std::vector<std::future<Features>> Dispatcher::submit(const std::vector<ImageView>& images,
                                                      Stream stream) {
  std::vector<std::future<Features>> futures;
  futures.reserve(images.size());
  for (const ImageView& image : images) futures.push_back(submit(image, stream));
  return futures;
}

void Dispatcher::cancel() { state_->scheduler.cancel(); }

std::vector<DeviceReport> Dispatcher::report() const {
  std::vector<DeviceReport> reports;
  for (const auto& [tasks, failure] : state_->scheduler.report()) {
    const std::size_t worker = reports.size();
    reports.push_back(
        {state_->devices[worker], state_->lanes, tasks, state_->stripes[worker], failure});
  }
  return reports;
}

}  // namespace cudasift
