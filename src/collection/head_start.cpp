#include "collection/head_start.hpp"

#include <algorithm>

#include "base/depth.hpp"
#include "collection/journal.hpp"

namespace cudasift::collection {
namespace {

constexpr std::size_t kMostImages = 1024;
constexpr std::size_t kMostBytes = std::size_t{1} << 30;

}  // namespace

ReadFile::ReadFile(const std::filesystem::path& path)
    : stamp(collection::stamp({path})), file(path) {}

HeadStart::HeadStart(const std::vector<Input>& images, int threads)
    : images_(images),
      count_(threads > 0 ? std::min(images.size(), kMostImages) : 0),
      results_(count_),
      is_claimed_(count_),
      bytes_left_(std::min(device_info(Device::cpu()).memory_bytes / 32, kMostBytes)) {
  while (threads_.size() < std::min<std::size_t>(threads, count_)) {
    threads_.push_back(std::async(std::launch::async, &HeadStart::read_ahead, this));
  }
}

void HeadStart::read_ahead() {
  for (std::size_t index = 0; bytes_left_ > 0 && (index = next_++) < count_;) {
    if (is_claimed_[index].exchange(true)) return;
    try {
      ReadFile read(images_[index].image);
      bytes_left_ -= read.file.bytes().size();
      if (read.file.pages() == 1) {
        const Image& image = read.image.emplace(read.file.decode());
        bytes_left_ -= sample_bytes(image.depth()) * image.width() * image.height();
      }
      results_[index].set_value(std::move(read));
    } catch (...) {
      results_[index].set_exception(std::current_exception());
    }
  }
}

ReadFile HeadStart::take(std::size_t index) {
  if (index < count_ && is_claimed_[index].exchange(true))
    return results_[index].get_future().get();
  next_ = count_;
  return ReadFile(images_[index].image);
}

}  // namespace cudasift::collection
