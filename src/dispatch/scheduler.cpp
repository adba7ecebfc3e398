#include "dispatch/scheduler.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <cudasift/error.hpp>

namespace cudasift::dispatch {
namespace {

enum class Blame { task, memory, device };

struct Fault {
  std::exception_ptr error;
  Blame blame;
  std::string message;
};

template <class Work>
std::optional<Fault> attempt(const Work& work) {
  const auto fault = [](Blame blame, const std::exception& error) {
    return Fault{std::current_exception(), blame, error.what()};
  };
  try {
    work();
    return std::nullopt;
  } catch (const CudaError& error) {
    return fault(Blame::device, error);
  } catch (const DeviceUnavailable& error) {
    return fault(Blame::device, error);
  } catch (const OutOfMemory& error) {
    return fault(Blame::memory, error);
  } catch (const std::exception& error) {
    return fault(Blame::task, error);
  }
}

}  // namespace

Scheduler::Scheduler(const std::vector<Device>& devices, int threads_each, std::size_t capacity,
                     WorkerHooks hooks)
    : capacity_(capacity), hooks_(std::move(hooks)) {
  for (const Device device : devices)
    crews_.emplace_back(static_cast<int>(crews_.size()), device, threads_each);
  try {
    for (int thread = 0; thread < threads_each; ++thread) {
      for (int worker = 0; worker < static_cast<int>(devices.size()); ++worker) {
        threads_.emplace_back([this, worker, thread] {
          if (thread == 0) start(worker);
          serve(worker);
        });
      }
    }
  } catch (...) {
    stop();
    throw;
  }
}

void Scheduler::submit(Task task) {
  Ticket ticket{std::move(task), {}, {}};
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [this] { return waiting_.size() < capacity_; });
  waiting_.push_back(std::move(ticket));
  settle(lock, is_stranded(waiting_.back()));
}

void Scheduler::interpose(Task task) {
  std::unique_lock lock(mutex_);
  waiting_.push_front({std::move(task), {}, {}});
  settle(lock, is_stranded(waiting_.front()));
}

void Scheduler::cancel() {
  const auto cancelled = std::make_exception_ptr(Cancelled("the image was cancelled"));
  std::unique_lock lock(mutex_);
  const Tickets tickets = std::exchange(waiting_, {});
  settle(lock, false);
  for (const Ticket& ticket : tickets) ticket.task.finish(cancelled);
}

std::vector<WorkerReport> Scheduler::report() const {
  const std::lock_guard lock(mutex_);
  std::vector<WorkerReport> reports;
  reports.reserve(crews_.size());
  for (const Crew& crew : crews_) reports.push_back(crew.report);
  return reports;
}

void Scheduler::serve(int worker) {
  Crew& crew = crews_[worker];
  for (;;) {
    std::unique_lock lock(mutex_);
    crew.has_work.wait(lock, [&] { return stopping_ || !crew.assigned.empty(); });
    if (stopping_) return;
    Tickets batch;
    batch.splice(batch.end(), crew.assigned, crew.assigned.begin());
    gather(crew, batch);
    lock.unlock();
    if (batch.size() > 1) {
      has_room_.notify_all();
      std::vector<void*> subjects;
      for (const Ticket& ticket : batch) subjects.push_back(ticket.task.subject);
      hooks_.prepare(worker, subjects);
    }
    for (; !batch.empty(); batch.pop_front())
      run(std::move(batch.front()), worker, batch.size() == 1);
  }
}

void Scheduler::start(int worker) {
  const std::optional<Fault> fault = attempt([&] { hooks_.start(worker); });
  std::unique_lock lock(mutex_);
  crews_[worker].started = true;
  if (fault) crews_[worker].retire(fault->error, fault->message);
  settle(lock, fault.has_value());
}

void Scheduler::run(Ticket ticket, int worker, bool frees_thread) {
  const std::optional<Fault> fault = attempt([&] { ticket.task.run(worker); });
  // CUDA survives most errors, and then the task may be the cause: it must not retire every device.
  const bool lost = fault && fault->blame == Blame::device && !hooks_.is_alive(worker);
  std::unique_lock lock(mutex_);
  Crew& crew = crews_[worker];
  if (frees_thread) {
    --crew.load;
    if (ticket.task.batch_share > 0) --crew.batches;
  }
  if (!fault || fault->blame == Blame::task) {
    if (!fault && !ticket.task.helper) ++crew.report.tasks;
    settle(lock, false);
    return ticket.task.finish(fault ? fault->error : nullptr);
  }
  if (lost) crew.retire(fault->error, fault->message);
  ticket.failed_on.push_back(&crew);
  ticket.error = fault->error;
  waiting_.push_front(std::move(ticket));
  settle(lock, true);
}

void Scheduler::stop() noexcept {
  {
    std::unique_lock lock(mutex_);
    fell_idle_.wait(lock, [this] { return is_idle(); });
    stopping_ = true;
  }
  for (Crew& crew : crews_) crew.has_work.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Scheduler::Crew::retire(const std::exception_ptr& error, const std::string& message) {
  if (failure) return;  // Its other threads fail too; the first error is the cause.
  failure = error;
  report.failure = message;
}

bool Scheduler::Crew::suits(const Ticket& ticket) const {
  return ticket.task.home.value_or(device) == device && ticket.task.helper.value_or(index) == index;
}

bool Scheduler::Crew::may_run(const Ticket& ticket) const {
  return !failure && suits(ticket) &&
         std::count(ticket.failed_on.begin(), ticket.failed_on.end(), this) == 0;
}

bool Scheduler::Crew::has_thread_for(const Ticket& ticket) const {
  return has_free_thread() && (ticket.task.batch_share == 0 || batches < kMostBatches);
}

bool Scheduler::is_idle() const {
  return waiting_.empty() &&
         std::ranges::all_of(crews_, [](const Crew& crew) { return crew.load == 0; });
}

bool Scheduler::is_stranded(const Ticket& ticket) const {
  return std::ranges::none_of(crews_, [&](const Crew& crew) { return crew.may_run(ticket); });
}

Scheduler::Tickets Scheduler::take_stranded() {
  Tickets stranded;
  for (Ticket& ticket : std::exchange(waiting_, {})) {
    (is_stranded(ticket) ? stranded : waiting_).push_back(std::move(ticket));
  }
  // One that never ran takes the error of a device that should have run it.
  for (Ticket& ticket : stranded) {
    for (const Crew& crew : crews_) {
      if (!ticket.error && crew.suits(ticket)) ticket.error = crew.failure;
    }
  }
  return stranded;
}

// A batch ends at the first task that cannot join it, which keeps the tasks in their order.
void Scheduler::gather(const Crew& crew, Tickets& batch) {
  for (double filled = batch.front().task.batch_share; filled > 0 && !waiting_.empty();) {
    const Ticket& next = waiting_.front();
    filled += next.task.batch_share;
    if (next.task.batch_share == 0 || filled > 1 || !crew.may_run(next)) return;
    batch.splice(batch.end(), waiting_, waiting_.begin());
  }
}

// Oldest task first, each to the least loaded device that has a free thread for it.
void Scheduler::assign() {
  const auto is_free = std::mem_fn(&Crew::has_free_thread);
  auto ticket = waiting_.begin();
  while (ticket != waiting_.end() && std::ranges::any_of(crews_, is_free)) {
    Crew* best = nullptr;
    for (Crew& crew : crews_) {
      if (!crew.has_thread_for(*ticket) || !crew.may_run(*ticket)) continue;
      if (best == nullptr || crew.load < best->load) best = &crew;
    }
    if (best == nullptr) {
      ++ticket;
      continue;
    }
    ++best->load;
    if (ticket->task.batch_share > 0) ++best->batches;
    best->assigned.push_back(std::move(*ticket));
    best->has_work.notify_one();
    ticket = waiting_.erase(ticket);
  }
}

void Scheduler::settle(std::unique_lock<std::mutex>& lock, bool after_fault) {
  const Tickets stranded = after_fault ? take_stranded() : Tickets();
  assign();
  if (waiting_.size() < capacity_) has_room_.notify_all();
  if (is_idle()) fell_idle_.notify_all();
  lock.unlock();
  for (const Ticket& ticket : stranded) ticket.task.finish(ticket.error);
}

}  // namespace cudasift::dispatch
