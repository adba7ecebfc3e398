#pragma once

#include <unistd.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include <cudasift/error.hpp>

#include "python/bindings.hpp"
#include "runtime/gpu.hpp"

namespace cudasift::python {

/// One of the library's objects, as Python needs it: calls release the GIL and take turns, and
/// arrays outlive the work that uses them. Every member needs the GIL.
template <class Object>
class Held {
 public:
  template <class... Arguments>
  explicit Held(const Arguments&... arguments) {
    const nb::gil_scoped_release unlocked;
    state_->object = std::make_unique<Object>(arguments...);
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  ~Held() {
    // A forked child has neither the object's threads nor its CUDA context, so it cannot end them.
    if (getpid() != process_) {
      static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value)
      return;
    }
    const nb::gil_scoped_release unlocked;
    state_->object.reset();  // Waits for the work in flight.
  }

  /// For members that are safe on several threads at once.
  Object& shared() const {
    if (getpid() != process_) {
      throw Error(
          "this object was made before a fork; make a new one, or start workers with 'spawn'");
    }
    return *state_->object;
  }

  /// Returns `work(object)`, which runs alone and without the GIL.
  template <class Work>
  auto use(const Work& work) {
    Object& object = shared();
    const nb::gil_scoped_release unlocked;
    const std::lock_guard turn(state_->mutex);
    return work(object);
  }

  /// The same for work that goes on `stream`, and needs `arrays` until that has passed it.
  /// `reserve(object)` comes first, except in a graph capture, which an allocation would spoil.
  template <class Reserve, class Work>
  void enqueue(Stream stream, const nb::object& arrays, const Reserve& reserve, const Work& work) {
    const Device device = shared().device();
    std::optional<gpu::DeviceScope> scope;
    if (device.is_cuda()) scope.emplace(device.index());
    const bool is_captured = scope && gpu::is_capturing(stream);
    const auto keep_arrays = [&] {
      if (!scope || is_captured) return;
      gpu::Event done(device.index());
      done.record(stream);
      keep(arrays, [done] { return done.is_reached(); });
    };
    try {
      use([&](Object& object) {
        if (!is_captured) reserve(object);
        work(object);
      });
    } catch (...) {
      keep_arrays();  // Part of a batch may be in flight.
      throw;
    }
    keep_arrays();
  }

  /// Holds `arrays` until a later call finds that `is_done`.
  void keep(const nb::object& arrays, std::function<bool()> is_done) {
    std::deque<Loan>& loans = state_->loans;
    loans.push_back({arrays, std::move(is_done)});
    while (!loans.empty() && loans.front().is_done()) {
      // Freeing an array can run Python code, and so another thread: the queue must be whole first.
      const Loan returned = std::move(loans.front());
      loans.pop_front();
    }
  }

 private:
  struct Loan {
    nb::object arrays;
    std::function<bool()> is_done;
  };

  struct State {
    std::deque<Loan> loans;
    std::unique_ptr<Object> object;
    std::mutex mutex;
  };

  const pid_t process_ = getpid();
  std::unique_ptr<State> state_ = std::make_unique<State>();
};

}  // namespace cudasift::python
