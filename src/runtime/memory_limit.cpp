#include "runtime/memory_limit.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>

#include "runtime/gpu.hpp"

namespace cudasift {
namespace {

// The number after the word `key` in one of the kernel's files or, with no key, at its start.
std::optional<std::size_t> read_number(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) continue;
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::size_t what_is_left(std::size_t limit, std::size_t used) {
  return limit - std::min(limit, used);
}

struct CgroupVersion {
  const char* marker;  // What stands before the group's path in /proc/self/cgroup.
  const char* mount;
  const char* limit;
  const char* usage;
  const char* cache;  // The key of the file cache that the kernel would drop for us.
};

constexpr CgroupVersion kCgroupVersions[] = {
    {"0::", "/sys/fs/cgroup", "/memory.max", "/memory.current", "inactive_file"},
    {":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes",
     "total_inactive_file"}};

// The limits of a group's ancestors hold for it too.
std::size_t left_in_cgroup(const std::string& mount, std::string path, const CgroupVersion& files) {
  std::size_t left = SIZE_MAX;
  for (path += '/'; path.contains('/');) {
    path.erase(path.rfind('/'));
    const std::string group = mount + path;
    const std::size_t used =
        what_is_left(read_number(group + files.usage).value_or(0),
                     read_number(group + "/memory.stat", files.cache).value_or(0));
    left = std::min(left, what_is_left(read_number(group + files.limit).value_or(SIZE_MAX), used));
  }
  return left;
}

}  // namespace

std::size_t obtainable_host_memory(const std::string& root) {
  // sysconf's count of free pages leaves out the file cache, which is most of a busy machine's
  // room.
  const auto kibibytes = read_number(root + "/proc/meminfo", "MemAvailable:");
  std::size_t left = kibibytes ? *kibibytes << 10 : device_info(Device::cpu()).memory_bytes;

  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const std::size_t used = read_number(root + "/proc/self/status", key).value_or(0) << 10;
    left = std::min(left, what_is_left(limit.rlim_cur, used));
  }

  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const CgroupVersion& version : kCgroupVersions) {
      if (!line.contains(version.marker)) continue;
      const std::string path = line.substr(std::min(line.find('/'), line.size()));
      left = std::min(left, left_in_cgroup(root + version.mount, path, version));
    }
  }
  return left;
}

std::size_t default_memory_limit(Device device, std::size_t held) {
  // An integrated GPU's driver counts the file cache as used, although it would give way.
  const bool has_own_memory = device.is_cuda() && !gpu::is_integrated(device.index());
  return (held + (has_own_memory ? gpu::free_memory(device.index()) : obtainable_host_memory())) /
         2;
}

}  // namespace cudasift
