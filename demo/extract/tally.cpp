#include "extract/tally.hpp"

#include <algorithm>
#include <cstdio>

#include "report.hpp"

namespace cudasift::demo {
namespace {

void print(const ImageOutcome& outcome) {
  if (outcome.kind == ImageOutcome::failed) return report_error(outcome.text);
  std::fputs(outcome.text.c_str(), stdout);
}

}  // namespace

bool all_failed(const std::vector<DeviceReport>& devices) {
  return std::all_of(devices.begin(), devices.end(),
                     [](const DeviceReport& report) { return report.failure.has_value(); });
}

void Tally::add(std::size_t index, ImageOutcome outcome) {
  const std::lock_guard lock(mutex_);
  if (outcome.kind == ImageOutcome::done) ++done_;
  if (outcome.kind == ImageOutcome::skipped) ++skipped_;
  held_back_.emplace(index, std::move(outcome));
  bar_.erase();
  while (const auto next = held_back_.extract(printed_)) {
    print(next.mapped());
    ++printed_;
  }
  bar_.show(printed_ + held_back_.size());
}

void Tally::finish(const std::vector<DeviceReport>& devices) {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  bar_.erase();
  for (const auto& [index, outcome] : held_back_) print(outcome);
  for (const DeviceReport& report : devices) {
    if (report.failure) report_error(report.device.to_string() + " failed: " + *report.failure);
  }
  if (done_ + skipped_ == 0) return;
  std::printf("%zu of %zu done in %.2f s", done_ + skipped_, total_, seconds);
  if (skipped_ > 0) std::printf(", %zu of them by an earlier run", skipped_);
  std::printf("\n");
  for (const DeviceReport& report : devices) {
    std::printf("  %zu on %s\n", report.images, device_label(report.device).c_str());
  }
}

}  // namespace cudasift::demo
