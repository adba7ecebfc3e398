#include "extract/schedule.hpp"

#include <algorithm>

#include "base/require.hpp"
#include "extract/stripes.hpp"

namespace cudasift {
namespace {

struct Layout {
  Division division;
  std::size_t device_bases = 0;  // In bytes, behind the parts' memory.

  std::size_t bytes() const { return division.part_bytes + device_bases; }
};

// The bases stay on the device if that leaves room for the stripes and no other device needs them.
// A GPU can keep them on the host instead, at the price of copies.
Layout lay_out(const Demand& demand, const Measure& measure, Device device, std::size_t limit) {
  const sift::Plan& plan = demand.job.plan;
  if (measure(plan) <= limit) return {{{{plan}}, measure(plan)}};
  const std::size_t bases = base_bytes(plan);
  Layout layout{divide(plan, limit - std::min(bases, limit), measure, demand.given), bases};
  if (device.is_cuda() && (demand.is_shared || 2 * bases > limit || layout.bytes() > limit)) {
    layout = {divide(plan, limit, measure, demand.given)};
  }
  return layout;
}

Schedule fill_in(const Demand& demand, const Layout& layout, void* memory) {
  Schedule schedule{{}, memory, {}};
  void* bases = static_cast<std::byte*>(memory) + layout.division.part_bytes;
  if (layout.device_bases == 0 && !layout.division.rounds[0][0].is_whole()) {
    schedule.host_bases = Buffer(base_bytes(demand.job.plan), Device::cpu(1));
    bases = schedule.host_bases.data();
  }
  for (const Round& round : layout.division.rounds) {
    std::vector<Part>& parts = schedule.rounds.emplace_back();
    for (const sift::Plan& plan : round) {
      const Memory place = layout.device_bases > 0 ? Memory::device : Memory::host;
      parts.push_back({part_job(demand.job, plan, bases, place), demand.density,
                       sift::capacity_for(plan, demand.density)});
    }
  }
  return schedule;
}

}  // namespace

void require_memory(const sift::Plan& plan, std::size_t needed, std::size_t limit, Device device) {
  if (needed <= limit) return;
  throw OutOfMemory(concat("a ", plan.width, "x", plan.height, " image needs at least ", needed,
                           " bytes on ", device.to_string(), "; the memory limit is ", limit));
}

std::optional<Schedule> schedule_whole(const Demand& demand, const Stages& stages,
                                       Workspace& workspace) {
  const sift::Plan& whole = demand.job.plan;
  const auto in_room = [&](int capacity, std::size_t bytes) {
    return Schedule{{{{demand.job, demand.density, capacity}}}, workspace.room_for(bytes), {}};
  };
  const int least = sift::capacity_for(whole, demand.density);
  std::size_t bytes = 0;
  for (const int capacity : {std::max(least, demand.ample_capacity), least}) {
    bytes = stages.workspace_bytes(whole, capacity);
    if (bytes <= workspace.held_bytes()) return in_room(capacity, bytes);
  }
  if (bytes > workspace.obtainable_bytes(demand.memory_limit)) return std::nullopt;
  try {
    return in_room(least, bytes);
  } catch (const OutOfMemory&) {
    return std::nullopt;  // Others have taken memory that was free.
  }
}

Schedule make_schedule(const Demand& demand, const Stages& stages, Workspace& workspace) {
  if (std::optional<Schedule> schedule = schedule_whole(demand, stages, workspace))
    return std::move(*schedule);

  const sift::Plan& whole = demand.job.plan;
  const auto measure = [&](const sift::Plan& plan) {
    return stages.workspace_bytes(plan, sift::capacity_for(plan, demand.density));
  };
  for (std::size_t limit = workspace.obtainable_bytes(demand.memory_limit);;) {
    const Layout layout = lay_out(demand, measure, workspace.device(), limit);
    require_memory(whole, std::min(layout.bytes(), measure(whole)), limit, workspace.device());
    try {
      return fill_in(demand, layout, workspace.room_for(layout.bytes()));
    } catch (const OutOfMemory&) {
      // Others have taken memory that was free, or that the limit counted on.
      limit = std::min(layout.bytes() / 2, workspace.obtainable_bytes(0));
    }
  }
}

}  // namespace cudasift
