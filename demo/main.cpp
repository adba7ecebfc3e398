#include <csignal>
#include <cstdio>
#include <iostream>

#include <CLI/CLI.hpp>
#include <opencv2/core/utils/logger.hpp>

#include "commands.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

constexpr int kUsageStatus = 2;

int run(int argc, char** argv) {
  CLI::App program("SIFT features on NVIDIA GPUs and on the CPU", "cudasift");
  program.set_version_flag("--version", "cudasift " CUDASIFT_VERSION);
  program.require_subcommand(0, 1);
  add_devices_command(program);
  add_extract_command(program);
  add_match_command(program);
  add_pairs_command(program);
  add_colmap_command(program);
  add_bench_command(program);

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    report_error(error.what());
    return kUsageStatus;
  }
  if (!program.get_subcommands().empty()) return EXIT_SUCCESS;
  std::fputs(program.help().c_str(), stderr);
  return kUsageStatus;
}

}  // namespace
}  // namespace cudasift::demo

int main(int argc, char** argv) {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  // cv::imread bypasses that logger. The program's own messages go through stdio.
  std::cerr.setstate(std::ios::failbit);
  // A file size limit then fails the write, which cleans up, instead of killing the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = cudasift::demo::run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::runtime_error("cannot write to standard output");
    }
    return status;
  } catch (const std::exception& error) {
    cudasift::demo::report_error(error.what());
    return EXIT_FAILURE;
  }
}
