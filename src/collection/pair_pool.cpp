#include "collection/pair_pool.hpp"

#include <algorithm>
#include <ranges>

#include <cudasift/error.hpp>

namespace cudasift::collection {
namespace {

int threads_each(const PairDevices& devices) {
  return devices.cluster != nullptr ? devices.cluster->useful_threads()
                                    : PairWorker::useful_threads(devices.devices.front());
}

}  // namespace

PairPool::PairPool(const PairRules& rules, const PairDevices& devices, ImageSource source,
                   Keep keep, std::stop_token stop)
    : rules_(rules),
      devices_(devices),
      source_(std::move(source)),
      keep_(std::move(keep)),
      stop_(std::move(stop)),
      workers_(devices.devices.size()),
      scheduler_(devices.devices, threads_each(devices), devices.devices.size(),
                 {[this](int worker) { start(worker); },
                  [this](int worker) { return is_alive(worker); }}) {}

int PairPool::tile_side() const {
  return devices_.cluster != nullptr
             ? devices_.cluster->tile_side(rules_)
             : PairWorker::tile_side(rules_, devices_.devices.front().is_cuda());
}

void PairPool::start(int worker) {
  if (devices_.cluster != nullptr) return;
  const Device device = devices_.devices[worker];
  const auto namesakes = static_cast<int>(std::ranges::count(devices_.devices, device));
  workers_[worker] = std::make_unique<PairWorker>(rules_, device, devices_.memory_limit, namesakes);
}

bool PairPool::is_alive(int worker) const noexcept try {
  DeviceStream(devices_.devices[worker]).wait();
  return true;
} catch (const std::exception&) {
  return false;
}

void PairPool::submit(Tile tile) {
  {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(error_);
    ++unfinished_;
  }
  const auto run = [this, shared = std::make_shared<const Tile>(std::move(tile))](int worker) {
    if (stop_.stop_requested() || has_failed_) return;
    keep_(*shared, devices_.cluster != nullptr ? devices_.cluster->run(rules_, *shared, source_)
                                               : workers_[worker]->run(*shared, source_));
  };
  scheduler_.submit({run, [this](const std::exception_ptr& error) { end(error); }, {}});
}

void PairPool::end(const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (error && !has_failed_.exchange(true)) error_ = error;
  --unfinished_;
  has_ended_.notify_all();
}

void PairPool::drain() {
  std::unique_lock lock(mutex_);
  has_ended_.wait(lock, [this] { return unfinished_ == 0; });
  if (error_) std::rethrow_exception(error_);
}

std::vector<std::string> PairPool::failures() const {
  std::vector<std::string> lines;
  for (const auto& [device, report] : std::views::zip(devices_.devices, scheduler_.report())) {
    if (report.failure) lines.push_back(device.to_string() + " failed: " + *report.failure);
  }
  return lines;
}

}  // namespace cudasift::collection
