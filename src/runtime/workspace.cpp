#include "runtime/workspace.hpp"

#include <algorithm>
#include <utility>

#include "base/arena.hpp"
#include "base/require.hpp"
#include "runtime/memory_limit.hpp"

namespace cudasift {

Workspace::Workspace(Device device) : private_stream_(device) {
  if (device.is_cuda()) last_use_.emplace(device.index());
}

Workspace::~Workspace() {
  try {
    wait();
  } catch (const std::exception&) {
    // The device is lost or the runtime has shut down, so nothing is in flight.
  }
}

void Workspace::wait() const {
  if (last_use_) last_use_->wait();
}

void Workspace::reserve(std::size_t bytes) {
  if (bytes <= reserved_bytes_) return;
  wait();
  second_block_ = {};  // The new reservation is likely to take over its work.
  Buffer fresh(bytes, device());
  void* const memory = fresh.data();
  replace_reservation(std::move(fresh), memory, bytes);
}

void Workspace::adopt(void* memory, std::size_t bytes, std::size_t needed) {
  require(bytes >= needed, "workspace has ", bytes, " bytes; ", needed, " are needed");
  require_writable(device(), memory, kAlignment, Memory::host, "workspace");
  wait();
  second_block_ = {};
  replace_reservation({}, memory, bytes);
}

void Workspace::replace_reservation(Buffer owned, void* memory, std::size_t bytes) {
  if (is_in_a_graph_) kept_for_graphs_.push_back(std::move(owned_reservation_));
  is_in_a_graph_ = false;
  owned_reservation_ = std::move(owned);
  reservation_ = memory;
  reserved_bytes_ = bytes;
}

void* Workspace::room_for(std::size_t bytes, std::size_t slack) {
  if (bytes <= reserved_bytes_) return reservation_;
  if (bytes > second_block_.size()) {
    wait();
    second_block_ = {};  // First, so that the old and the new never add up to more than a limit.
    second_block_ = Buffer(bytes + slack, device());
  }
  return second_block_.data();
}

std::size_t Workspace::held_bytes() const {
  return std::max(reserved_bytes_, second_block_.size());
}

std::size_t Workspace::obtainable_bytes(std::size_t memory_limit) const {
  const std::size_t for_second_block =
      memory_limit > 0 ? memory_limit - std::min(memory_limit, owned_reservation_.size())
                       : default_memory_limit(device(), second_block_.size());
  return std::max(for_second_block, held_bytes());
}

void* Workspace::results_for(std::size_t bytes) {
  if (results_.size() < bytes) results_ = Buffer(bytes + bytes / 2, device(), Memory::pinned);
  return results_.data();
}

Memory locate(Device device, const void* pointer, std::size_t alignment, Memory claimed,
              const char* argument) {
  require(pointer != nullptr, argument, " is null");
  require(is_aligned(pointer, alignment), argument, " is not aligned to ", alignment, " bytes");
  if (!device.is_cuda()) {
    require(claimed != Memory::device, argument, " is in device memory, which the CPU cannot use");
    return Memory::host;
  }
  const gpu::Location found = gpu::locate(pointer);
  require(found.memory != Memory::device || found.device == device.index(), argument,
          " is on cuda:", found.device, ", not on cuda:", device.index());
  return found.memory;
}

void require_writable(Device device, const void* pointer, std::size_t alignment, Memory claimed,
                      const char* argument) {
  const Memory memory = locate(device, pointer, alignment, claimed, argument);
  require(memory != Memory::host || !device.is_cuda(), argument,
          " is in pageable memory; a GPU writes to device, pinned or managed memory");
}

}  // namespace cudasift
