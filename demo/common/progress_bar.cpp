#include "common/progress_bar.hpp"

#include <unistd.h>

#include <cstdio>
#include <string>

namespace cudasift::demo {

ProgressBar::ProgressBar(std::size_t total, const char* unit)
    : total_(total), unit_(unit), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(std::size_t done) const {
  constexpr std::size_t kWidth = 24;
  if (!on_terminal_ || done == 0) return;
  const double rate = done / std::chrono::duration<double>(Clock::now() - start_).count();
  const auto left = static_cast<long>((total_ - done) / rate);
  std::string bar(kWidth * done / total_, '#');
  bar.resize(kWidth, '.');
  std::fprintf(stderr, "\r[%s] %zu/%zu %s, %.1f a second, %ld:%02ld left\033[K", bar.c_str(), done,
               total_, unit_, rate, left / 60, left % 60);
}

void ProgressBar::erase() const {
  if (on_terminal_) std::fputs("\r\033[K", stderr);
}

}  // namespace cudasift::demo
