#include "extract/stop_signal.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <initializer_list>

namespace cudasift::demo {
namespace {

std::atomic<int> caught = 0;

void note(int number) {
  caught = number;
  std::signal(number, SIG_DFL);
}

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    // A shell has its background jobs ignore Ctrl-C.
    if (std::signal(number, note) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

bool stop_requested() { return caught != 0; }

void pass_on_stop_signal() {
  if (caught == 0) return;
  std::fflush(stdout);
  std::raise(caught);
}

}  // namespace cudasift::demo
