#include "support/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "drawing/picture.hpp"
#include "io/file_error.hpp"
#include "io/output_file.hpp"

namespace cudasift::test {

namespace fs = std::filesystem;

fs::path built_program(const char* name) {
  return fs::read_symlink("/proc/self/exe").replace_filename(name);
}

Outcome run_command(const std::vector<std::string>& command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  const TemporaryFolder folder;
  const std::string out = folder.add_file("out", "");
  const std::string err = folder.add_file("err", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);

  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out),
          read_file(err)};
}

Outcome run_program(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), built_program());
  return run_command(arguments);
}

testing::AssertionResult fails_in_one_line(const Outcome& outcome,
                                           const std::vector<std::string>& parts) {
  const bool failed = outcome.status == 1 || outcome.status == 2;
  const bool one_line = std::count(outcome.err.begin(), outcome.err.end(), '\n') == 1;
  const bool named = std::all_of(parts.begin(), parts.end(), [&](const std::string& part) {
    return outcome.err.find(part) != std::string::npos;
  });
  return testing::AssertionResult(failed && one_line && named)
         << "status " << outcome.status << ", stderr: " << outcome.err;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "cudasift-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw FileError(pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::add_file(const std::string& name, const std::string& bytes) const {
  io::write_whole_file(*this / name, bytes);
  return *this / name;
}

std::string TemporaryFolder::add_image(const std::string& name, const cv::Mat& pixels) const {
  demo::write_picture(*this / name, pixels);
  return *this / name;
}

}  // namespace cudasift::test
