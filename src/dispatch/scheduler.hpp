#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <cudasift/device.hpp>

namespace cudasift::dispatch {

/// Work that any worker can do. Workers are known by their place in the list of devices.
struct Task {
  /// Called again, on another worker, if it throws CudaError, DeviceUnavailable or OutOfMemory.
  std::function<void(int worker)> run;
  /// Called exactly once, with null after a success. Must not throw.
  std::function<void(const std::exception_ptr&)> finish;
  /// The only device that can do it, if there is such a one. It must be in the list.
  std::optional<Device> home;
  /// For help that one worker is asked to give. Such a task is not counted.
  std::optional<int> helper = std::nullopt;
  /// For a small task: the part of a batch that it fills. A thread that takes one also takes the
  /// others that wait, until they fill one.
  double batch_share = 0;
  /// Tells WorkerHooks::prepare what a small task is about.
  void* subject = nullptr;
};

struct WorkerReport {
  std::size_t tasks = 0;               ///< How many it has finished.
  std::optional<std::string> failure;  ///< Why it was retired, if it was.
};

struct WorkerHooks {
  /// Called for all workers at once. One takes tasks when it returns, and is retired if it throws.
  std::function<void(int worker)> start;
  /// Asked after a CudaError or DeviceUnavailable; false retires the worker. Must not throw.
  std::function<bool(int worker)> is_alive;
  /// Gets the subjects of a batch's tasks before they run, and may do their work in one go. Must
  /// not throw: a task that it has not done meets any fault in its own run.
  std::function<void(int worker, const std::vector<void*>& subjects)> prepare = nullptr;
};

/// A bounded queue, some threads for each worker, and the rules for who does what after a fault. It
/// knows nothing of images.
class Scheduler {
 public:
  /// A worker runs so many batches of small tasks at once, so that the others wait and gather. That
  /// is enough to overlap their copies and their kernels.
  static constexpr int kMostBatches = 4;

  Scheduler(const std::vector<Device>& devices, int threads_each, std::size_t capacity,
            WorkerHooks hooks);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Finishes every task.
  ~Scheduler() { stop(); }

  /// Blocks while `capacity` tasks wait, so a task must not call it.
  void submit(Task task);
  /// Puts a task first in line, and never blocks.
  void interpose(Task task);
  /// Finishes the waiting tasks with Cancelled.
  void cancel();
  std::vector<WorkerReport> report() const;

 private:
  struct Crew;

  struct Ticket {
    Task task;
    std::vector<const Crew*> failed_on;
    std::exception_ptr error;  // What its last run threw.
  };
  using Tickets = std::list<Ticket>;

  /// The threads of one worker.
  struct Crew {
    Crew(int worker, Device its_device, int size)
        : index(worker), device(its_device), threads(size) {}

    void retire(const std::exception_ptr& error, const std::string& message);
    bool suits(const Ticket& ticket) const;
    bool may_run(const Ticket& ticket) const;
    bool has_thread_for(const Ticket& ticket) const;
    bool has_free_thread() const { return started && !failure && load < threads; }

    int index;
    Device device;
    int threads;
    WorkerReport report;
    bool started = false;
    std::exception_ptr failure;
    int load = 0;      // The threads that have tasks assigned or running.
    int batches = 0;   // Those of them whose tasks are small.
    Tickets assigned;  // They wait here until one of its threads wakes.
    std::condition_variable has_work;
  };

  void serve(int worker);
  void start(int worker);
  void run(Ticket ticket, int worker, bool frees_thread);
  void stop() noexcept;

  // These need the lock.
  bool is_idle() const;
  bool is_stranded(const Ticket& ticket) const;
  Tickets take_stranded();
  void gather(const Crew& crew, Tickets& batch);
  void assign();
  /// Acts on a change of state, then unlocks. After a fault, fails the tasks that no worker is left
  /// to run.
  void settle(std::unique_lock<std::mutex>& lock, bool after_fault);

  const std::size_t capacity_;
  const WorkerHooks hooks_;
  mutable std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable fell_idle_;
  Tickets waiting_;
  std::deque<Crew> crews_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace cudasift::dispatch
