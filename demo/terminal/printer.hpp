#pragma once

#include <chrono>
#include <cstddef>

#include <cudasift/collection.hpp>

namespace cudasift::demo {

/// Prints a job's results, draws a progress bar if stderr is a terminal, and cancels the job on the
/// first SIGINT or SIGTERM. A second one ends the program at once.
class Printer final : public Progress {
 public:
  enum class Manner { everything, errors_only };

  explicit Printer(Manner manner = Manner::everything) : manner_(manner) {}
  ~Printer() override { erase_bar(); }

  void path_failed(const FileError& error) override;
  void pairs_chosen(std::size_t pairs, const std::string& rule, std::size_t images) override;
  void stage_began(Stage stage, std::size_t total) override;
  bool stage_advanced(std::size_t done) override;
  void image_ended(const ImageOutcome& outcome) override;
  void extraction_ended(const ExtractionSummary& summary) override;
  void device_failed(const std::string& message) override;
  void matching_ended(std::size_t pairs) override;

  /// Ends the program by the signal that was caught, if one was, so that a shell's loop stops too.
  static void pass_on_signal();

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  void erase_bar();

  Manner manner_;
  const char* unit_ = "";
  std::size_t total_ = 0;
  Clock::time_point start_;
  bool has_bar_ = false;
};

}  // namespace cudasift::demo
