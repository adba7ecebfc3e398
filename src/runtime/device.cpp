#include <cudasift/device.hpp>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <thread>

#include "base/require.hpp"
#include "runtime/gpu.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift {
namespace {

constexpr int kMaxThreads = 1024;

// hardware_concurrency ignores taskset and a container's cpuset.
int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, kMaxThreads);
}

}  // namespace

Device Device::cpu(int threads) {
  require(threads >= 0 && threads <= kMaxThreads, "threads is ", threads, "; it must be 0 to ",
          kMaxThreads);
  return {-1, threads > 0 ? threads : usable_cores()};
}

Device Device::cuda(int index) {
  require(index >= 0, "the GPU's index is ", index, "; it must be 0 or more");
  return {index, 0};
}

Device Device::automatic() {
  const std::vector<Device> gpus = cuda_devices();
  return gpus.empty() ? cpu() : gpus.front();
}

Device Device::parse(std::string_view text) {
  if (text == "auto") return automatic();
  if (text == "cpu") return cpu();
  if (text == "cuda") return cuda();
  constexpr std::string_view kPrefix = "cuda:";
  if (text.starts_with(kPrefix)) {
    int index = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + kPrefix.size(), end, index);
    if (error == std::errc() && stop == end) return cuda(index);
  }
  throw InvalidArgument(concat("device is '", text, "'; it must be auto, cpu or cuda:N"));
}

std::string Device::to_string() const { return is_cuda() ? concat("cuda:", index_) : "cpu"; }

std::vector<Device> cuda_devices() {
  std::vector<Device> devices;
  for (int index = 0, count = gpu::device_count(); index < count; ++index) {
    if (gpu::is_supported(index)) devices.push_back(Device::cuda(index));
  }
  // A lone old card is tried, so that an error names it instead of the CPU quietly standing in.
  if (devices.empty() && gpu::device_count() > 0) devices.push_back(Device::cuda(0));
  return devices;
}

bool built_with_cuda() noexcept { return gpu::kIsBuilt; }

DeviceInfo device_info(Device device) {
  if (device.is_cuda()) return gpu::device_info(device.index());
  return {cpu::name(cpu::instruction_set()),
          static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)), 0};
}

}  // namespace cudasift
