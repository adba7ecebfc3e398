#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace cudasift::dispatch {

/// Lends items, such as extractors with their memory, that together never hold more than a budget
/// of equal shares. With a share for each lane, images that need two shares run on half as many
/// lanes, and so on down to one.
template <class Item>
class SharedBudget {
 public:
  /// Freeing blocks the device, so an item that is too large is kept for this many uses.
  static constexpr int kPatience = 64;

  /// `make` builds an item that stays within the given number of shares.
  SharedBudget(int shares, std::function<std::unique_ptr<Item>(int shares)> make)
      : make_(std::move(make)), free_shares_(shares) {}

  /// Returns `work(item)`, for an item of at least `shares`, and waits for one if need be.
  template <class Work>
  auto use(int shares, const Work& work) {
    Loan loan(*this, shares);
    return work(loan.item());
  }

 private:
  struct Entry {
    int shares;
    int wasteful_uses = 0;  // Uses in a row that needed fewer shares than it holds.
    std::unique_ptr<Item> item;
  };

  struct Borrower {
    int shares;
    std::optional<Entry> entry{};
    std::condition_variable served{};
  };

  class Loan {
   public:
    Loan(SharedBudget& budget, int shares) : budget_(budget), entry_(budget.borrow(shares)) {
      entry_.wasteful_uses = entry_.shares > shares ? entry_.wasteful_uses + 1 : 0;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { budget_.give_back(std::move(entry_)); }

    Item& item() {
      if (!entry_.item) entry_.item = budget_.make_(entry_.shares);
      return *entry_.item;
    }

   private:
    SharedBudget& budget_;
    Entry entry_;
  };

  Entry borrow(int shares) {
    Borrower borrower{shares};
    std::unique_lock lock(mutex_);
    line_.push_back(&borrower);
    serve();
    borrower.served.wait(lock, [&] { return borrower.entry.has_value(); });
    return std::move(*borrower.entry);
  }

  // In order, or a stream of small images would starve a large one.
  void serve() {
    for (; !line_.empty(); line_.pop_front()) {
      Borrower& first = *line_.front();
      first.entry = take(first.shares);
      if (!first.entry) return;
      first.served.notify_one();
    }
  }

  std::optional<Entry> take(int shares) {
    const auto fit = std::find_if(idle_.begin(), idle_.end(),
                                  [&](const Entry& entry) { return entry.shares >= shares; });
    if (fit != idle_.end()) {
      Entry entry = std::move(*fit);
      idle_.erase(fit);
      return entry;
    }
    for (; free_shares_ < shares && !idle_.empty(); idle_.pop_back()) {
      free_shares_ += idle_.back().shares;
    }
    if (free_shares_ < shares) return std::nullopt;
    free_shares_ -= shares;
    return Entry{shares, 0, nullptr};
  }

  void give_back(Entry entry) {
    if (entry.wasteful_uses >= kPatience) entry.item.reset();
    const std::lock_guard lock(mutex_);
    if (entry.item) {
      idle_.push_front(std::move(entry));
    } else {
      free_shares_ += entry.shares;
    }
    serve();
  }

  const std::function<std::unique_ptr<Item>(int)> make_;
  std::mutex mutex_;
  std::deque<Borrower*> line_;
  int free_shares_;
  std::list<Entry> idle_;  // The most recently used first.
};

}  // namespace cudasift::dispatch
