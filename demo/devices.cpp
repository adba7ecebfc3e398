#include <cstdio>

#include <CLI/CLI.hpp>

#include <cudasift/file_dispatcher.hpp>

#include "commands.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

void print_device(Device device) {
  const DeviceInfo info = device_info(device);
  std::printf("%s: %.1f GiB", device_label(device).c_str(),
              static_cast<double>(info.memory_bytes) / (1 << 30));
  if (device.is_cuda()) {
    std::printf(", compute capability %.1f", info.compute_capability / 10.0);
    const std::optional<std::string> reason = why_cpu_decodes_jpeg(device);
    std::printf("\n  JPEG is decoded %s",
                (reason ? "by the CPU: " + *reason : "by the card").c_str());
  }
  std::printf("\n");
}

void list_devices() {
  // The CPU comes first, so that it is listed even if a bad driver throws.
  print_device(Device::cpu());
  const std::vector<Device> gpus = cuda_devices();
  for (const Device gpu : gpus) print_device(gpu);
  if (gpus.empty()) {
    std::puts(built_with_cuda() ? "No GPU: none is present, or it has no driver."
                                : "No GPU: this build has the CPU back end alone.");
    std::puts("JPEG is decoded by the CPU.");
  }
  std::printf("--device auto takes %s.\n", Device::automatic().to_string().c_str());
}

}  // namespace

void add_devices_command(CLI::App& program) {
  program.add_subcommand("devices", "List the CPU and the GPUs")->callback(list_devices);
}

}  // namespace cudasift::demo
