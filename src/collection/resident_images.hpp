#pragma once

#include <deque>
#include <list>
#include <mutex>
#include <span>
#include <unordered_map>

#include "collection/store.hpp"

namespace cudasift::collection {

/// The images that a device holds, for all of its lanes. The one that was used longest ago makes
/// way for a new one.
class ResidentImages {
 public:
  /// Keeps some images in their sets for as long as it lives.
  class Loan {
   public:
    /// Enough sets must be on loan to no one else.
    Loan(ResidentImages& lender, std::span<const int> images);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    /// Uploads those that are not there yet.
    void load(const ImageSource& source, Stream stream) const;
    /// The set that holds `images[place]`.
    int operator[](int place) const { return sets_[place]; }

   private:
    ResidentImages& lender_;
    std::vector<int> sets_;
  };

  static std::size_t bytes_each(int rows);

  ResidentImages(int count, int rows, Device device);

  FeatureSetsView view() const;

 private:
  static constexpr int kNone = -1;

  struct Set {
    int image = kNone;
    int users = 0;
    std::list<int>::iterator place_in_line;  // While it has no users.
    std::mutex loading;
    bool is_loaded = false;
  };

  DeviceFeatureSets features_;
  Buffer cameras_;
  std::mutex mutex_;
  std::deque<Set> sets_;
  std::list<int> idle_;  // The one that was used longest ago first.
  std::unordered_map<int, int> set_of_image_;
};

}  // namespace cudasift::collection
