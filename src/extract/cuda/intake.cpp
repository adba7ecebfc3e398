#include "extract/cuda/intake.hpp"

#include <algorithm>

#include "base/host_device.hpp"
#include "runtime/packing.hpp"

namespace cudasift::gpu {
namespace {

constexpr std::size_t kSlotBytes = std::size_t{1} << 20;

}  // namespace

Intake::Intake(Device device, CopyThreads& threads)
    : device_(device),
      threads_(threads),
      emptied_{Event(device.index()), Event(device.index()), Event(device.index())} {}

std::byte* Intake::make_room(std::size_t least_bytes, Stream stream) {
  if (slots_.size() == 0) slots_ = Buffer(kSlots * kSlotBytes, device_, Memory::pinned);
  if (used_ + least_bytes > kSlotBytes) {
    emptied_[slot_].record(stream);
    slot_ = (slot_ + 1) % kSlots;
    used_ = 0;
    emptied_[slot_].wait();
  }
  return slots_.as<std::byte>() + slot_ * kSlotBytes + used_;
}

void Intake::upload(void* target, const void* source, std::size_t pitch, std::size_t row_bytes,
                    int rows, Stream stream) {
  constexpr std::size_t kTaskBytes = CopyThreads::kTaskBytes;
  const std::size_t total = row_bytes * rows;
  threads_.expect(total);
  for (std::size_t done = 0; done < total; done += kSlotBytes) {
    const std::size_t bytes = std::min(kSlotBytes, total - done);
    std::byte* const room = make_room(bytes, stream);
    threads_.for_each(static_cast<int>(ceil_div(bytes, kTaskBytes)), [&](int task, int /*worker*/) {
      const std::size_t begin = task * kTaskBytes;
      pack_for_upload(room + begin, source, pitch, row_bytes, done + begin,
                      done + std::min(begin + kTaskBytes, bytes));
    });
    enqueue_copy(static_cast<std::byte*>(target) + done, room, bytes, stream);
    used_ += bytes;
  }
}

}  // namespace cudasift::gpu
