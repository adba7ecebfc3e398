#include "core/memory_limit.hpp"

#include <fstream>
#include <string>

#include "core/gpu.hpp"

namespace cudasift {
namespace {

// sysconf's count of free pages leaves out the file cache, which is most of a busy machine's room.
std::size_t free_host_memory() {
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    std::size_t kibibytes = 0;
    if (word == "MemAvailable:" && meminfo >> kibibytes) return kibibytes << 10;
  }
  return device_info(Device::cpu()).memory_bytes;
}

}  // namespace

std::size_t memory_limit(const Options& options, Device device, std::size_t held) {
  if (options.memory_limit > 0) return options.memory_limit;
  return (held + (device.is_cuda() ? gpu::free_memory(device.index()) : free_host_memory())) / 2;
}

}  // namespace cudasift
