#pragma once

// Runs the built programs as a user would.

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <opencv2/core/mat.hpp>

#include "support/files.hpp"

namespace cudasift::test {

struct Outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

/// A program that was built beside the tests.
std::filesystem::path built_program(const char* name = "cudasift");

/// Runs a command, found on PATH unless it has a folder, with no shell in between.
Outcome run_command(const std::vector<std::string>& command);

/// Runs `cudasift` with these arguments.
Outcome run_program(std::vector<std::string> arguments);

/// The status is 1 or 2, and stderr is one line that holds each of `parts`.
testing::AssertionResult fails_in_one_line(const Outcome& outcome,
                                           const std::vector<std::string>& parts);

/// An empty folder, removed with its contents at the end.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string operator/(const std::string& name) const { return path_ / name; }

  /// Each writes a file below the folder and returns its path.
  std::string add_file(const std::string& name, const std::string& bytes) const;
  std::string add_image(const std::string& name, const cv::Mat& pixels) const;

 private:
  std::filesystem::path path_;
};

}  // namespace cudasift::test
