#include "terminal/report.hpp"

#include <cstdio>

namespace cudasift::demo {

void report_error(std::string_view message) {
  std::fprintf(stderr, "cudasift: %.*s\n", static_cast<int>(message.size()), message.data());
}

std::string device_label(Device device) {
  std::string details = device_info(device).name;
  if (!device.is_cuda()) {
    const char* unit = device.threads() == 1 ? " thread, " : " threads, ";
    details = std::to_string(device.threads()) + unit + details;
  }
  return device.to_string() + " (" + details + ")";
}

}  // namespace cudasift::demo
