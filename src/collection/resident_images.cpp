#include "collection/resident_images.hpp"

namespace cudasift::collection {

std::size_t ResidentImages::bytes_each(int rows) {
  return rows * (sizeof(Keypoint) + sizeof(Descriptor)) + sizeof(FeatureCounts) +
         2 * sizeof(Camera);
}

ResidentImages::ResidentImages(int count, int rows, Device device)
    : features_(count, rows, device), cameras_(count * sizeof(Camera), device), sets_(count) {
  for (int set = 0; set < count; ++set) sets_[set].place_in_line = idle_.insert(idle_.end(), set);
}

FeatureSetsView ResidentImages::view() const {
  FeatureSetsView sets = features_.view();
  sets.cameras = cameras_.as<Camera>();
  return sets;
}

ResidentImages::Loan::Loan(ResidentImages& lender, std::span<const int> images)
    : lender_(lender), sets_(images.size(), kNone) {
  const std::lock_guard lock(lender.mutex_);
  const auto take = [&](std::size_t place, int number) {
    Set& set = lender.sets_[sets_[place] = number];
    if (set.users++ == 0) lender.idle_.erase(set.place_in_line);
  };
  // Those that are there come first, or the others might push them out.
  for (std::size_t place = 0; place < images.size(); ++place) {
    const auto found = lender.set_of_image_.find(images[place]);
    if (found != lender.set_of_image_.end()) take(place, found->second);
  }
  for (std::size_t place = 0; place < images.size(); ++place) {
    if (sets_[place] != kNone) continue;
    take(place, lender.idle_.front());
    Set& set = lender.sets_[sets_[place]];
    lender.set_of_image_.erase(set.image);
    lender.set_of_image_[set.image = images[place]] = sets_[place];
    set.is_loaded = false;
  }
}

ResidentImages::Loan::~Loan() {
  const std::lock_guard lock(lender_.mutex_);
  for (const int number : sets_) {
    Set& set = lender_.sets_[number];
    if (--set.users == 0) set.place_in_line = lender_.idle_.insert(lender_.idle_.end(), number);
  }
}

void ResidentImages::Loan::load(const ImageSource& source, Stream stream) const {
  for (const int number : sets_) {
    Set& set = lender_.sets_[number];
    const std::lock_guard turn(set.loading);
    if (set.is_loaded) continue;
    const PairImage image = source(set.image);
    lender_.features_.upload(number, image.features, stream);
    lender_.cameras_.write(&image.camera, sizeof(Camera), number * sizeof(Camera), stream);
    set.is_loaded = true;
  }
}

}  // namespace cudasift::collection
