#include "terminal/printer.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <utility>

#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

std::atomic<int> caught_signal = 0;

void note_signal(int number) {
  caught_signal = number;
  std::signal(number, SIG_DFL);
}

}  // namespace

void Printer::pass_on_signal() {
  if (caught_signal == 0) return;
  std::fflush(stdout);
  std::raise(caught_signal);
}

void Printer::path_failed(const FileError& error) { report_error(error.what()); }

void Printer::pairs_chosen(std::size_t pairs, const std::string& rule, std::size_t images) {
  if (manner_ == Manner::errors_only) return;
  erase_bar();
  std::printf("%zu pairs (%s) of %zu images\n", pairs, rule.c_str(), images);
  std::fflush(stdout);
}

void Printer::stage_began(Stage stage, std::size_t total) {
  unit_ = stage == Stage::extraction   ? "images"
          : stage == Stage::similarity ? "comparisons"
                                       : "pairs";
  total_ = total;
  start_ = Clock::now();
  if (stage != Stage::extraction) return;
  for (const int number : {SIGINT, SIGTERM}) {
    // A shell has its background jobs ignore Ctrl-C.
    if (std::signal(number, note_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

bool Printer::stage_advanced(std::size_t done) {
  constexpr std::size_t kWidth = 24;
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (on_terminal && done > 0) {
    const double rate = done / seconds();
    const auto left = static_cast<long>((total_ - done) / rate);
    std::string bar(kWidth * done / total_, '#');
    bar.resize(kWidth, '.');
    std::fprintf(stderr, "\r[%s] %zu/%zu %s, %.1f a second, %ld:%02ld left\033[K", bar.c_str(),
                 done, total_, unit_, rate, left / 60, left % 60);
    has_bar_ = true;
  }
  return caught_signal == 0;
}

void Printer::erase_bar() {
  if (std::exchange(has_bar_, false)) std::fputs("\r\033[K", stderr);
}

void Printer::image_ended(const ImageOutcome& outcome) {
  erase_bar();
  if (outcome.kind == ImageOutcome::failed) report_error(outcome.error);
  if (manner_ == Manner::errors_only) return;
  for (const auto& [features, why_none, result, picture] : outcome.pages) {
    const char* name = result.empty() ? outcome.image.c_str() : result.c_str();
    if (features == 0) std::printf("%s: no features, as %s\n", name, why_none.c_str());
    if (features > 0 && !result.empty()) std::printf("%s: %zu features\n", name, features);
    if (!picture.empty()) std::printf("%s: the keypoints, drawn\n", picture.c_str());
  }
}

void Printer::extraction_ended(const ExtractionSummary& summary) {
  erase_bar();
  for (const DeviceReport& report : summary.devices) {
    if (report.failure) report_error(report.device.to_string() + " failed: " + *report.failure);
  }
  if (manner_ == Manner::errors_only || summary.done + summary.skipped == 0) return;
  if (summary.raw_files > 0) std::printf("%zu raw file(s) passed over\n", summary.raw_files);
  if (summary.thumbnail_folders > 0)
    std::printf("%zu folder(s) of thumbnails passed over\n", summary.thumbnail_folders);
  std::printf("%zu of %zu done in %.2f s", summary.done + summary.skipped, total_, seconds());
  if (summary.skipped > 0) std::printf(", %zu of them by an earlier run", summary.skipped);
  if (summary.decoded_on_cards > 0)
    std::printf(", %zu decoded on a card", summary.decoded_on_cards);
  std::printf("\n");
  for (const DeviceReport& report : summary.devices) {
    std::printf("  %zu on %s\n", report.images, device_label(report.device).c_str());
  }
}

void Printer::device_failed(const std::string& message) {
  erase_bar();
  report_error(message);
}

void Printer::matching_ended(std::size_t pairs) {
  erase_bar();
  if (manner_ == Manner::errors_only) return;
  std::printf("%zu pairs matched and verified, %.2f s later\n", pairs, seconds());
}

}  // namespace cudasift::demo
